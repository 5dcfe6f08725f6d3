"""Who may connect."""

import secrets
import time
from collections.abc import Callable, Collection
from ipaddress import ip_address
from urllib.parse import urlsplit

from kinesic import protocol
from kinesic.errors import InputError


class Gate:
    """The daemon's secret opens every scene, and a token that is signed with it opens one."""

    def __init__(self, secret: str | None) -> None:
        self._secret = (secret or "").strip()
        self.locked = bool(self._secret)
        self._verify = None
        if len(self._secret.encode()) >= protocol.MIN_SIGNING_BYTES:
            from kinesic.tokens import verify  # Now, and not while lines play.

            self._verify = verify

    def opens_all(self, token: str) -> bool:
        given, secret = (text.strip().encode(errors="replace") for text in (token, self._secret))
        return not self.locked or secrets.compare_digest(given, secret)

    def admit(self, token: str, scene: str) -> float | None:
        """The seconds that a scene token has left, or None for one who may go anywhere. Raises InputError."""
        if self.opens_all(token):
            return None
        if not token:
            raise InputError("the daemon needs a token")
        if self._verify is None:
            short = f", and the daemon's is under the {protocol.MIN_SIGNING_BYTES} characters that scene tokens need"
            raise InputError("the token is wrong" + short * token.startswith("eyJ"))
        grant = self._verify(self._secret, token.strip())
        if grant.scene != scene:
            raise InputError(f"the token is for the scene {grant.scene!r}, and the address names {scene!r}")
        return grant.expires_at_s - time.time()


def is_loopback(host: str | None) -> bool:
    try:
        return host == "localhost" or ip_address(host or "").is_loopback
    except ValueError:
        return False


def host_of(address: str) -> str | None:
    """The host in `host`, `host:port` or a URL."""
    try:
        return urlsplit(address if "://" in address else f"//{address}").hostname
    except ValueError:
        return None


def refusal(target: str, header: Callable[[str], list[str]], allowed_origins: Collection[str]) -> str | None:
    """Why an HTTP request may not use a daemon that has no token, if it may not.

    Any web page can make the browser connect to a local port, which Origin gives away, or point its own name at
    127.0.0.1, which Host does. Game engines send no Origin, or a loopback one, and may leave the port out.
    """
    if len(hosts := header("Host")) != 1 or not is_loopback(host_of(hosts[0])):
        return "The Host header is not a loopback address. Start the daemon with --token to reach it by another name."
    if header("Forwarded") or header("X-Forwarded-For") or header("X-Real-IP"):
        return "This request came through a proxy, so the daemon needs --token."
    if not all(origin in allowed_origins or is_loopback(host_of(origin)) for origin in header("Origin")):
        return "Pages from this origin may not use the daemon. Start it with --allow-origin, or with --token."
    # The viewer's query can name a character and make it speak.
    if "?" in target and header("Sec-Fetch-Site") == ["cross-site"] and header("Sec-Fetch-Dest") == ["document"]:
        return "Another site may not open the viewer with options. To go on, copy the address into a new tab."
    return None

"""Who may connect."""

from collections.abc import Collection
from ipaddress import ip_address
from urllib.parse import urlsplit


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


def refusal(hosts: list[str], origins: list[str], allowed_origins: Collection[str]) -> str | None:
    """Why a request with these Host and Origin headers may not use a daemon that has no token, if it may not.

    Any web page can make the browser connect to a local port, which Origin gives away, or point its own name at
    127.0.0.1, which Host does. Game engines send no Origin, or a loopback one, and may leave the port out.
    """
    if len(hosts) != 1 or not is_loopback(host_of(hosts[0])):
        return "The Host header is not a loopback address. Start the daemon with --token to reach it by another name."
    if not all(origin in allowed_origins or is_loopback(host_of(origin)) for origin in origins):
        return "Pages from this origin may not use the daemon. Start it with --allow-origin, or with --token."
    return None

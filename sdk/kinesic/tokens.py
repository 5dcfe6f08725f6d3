"""Scene tokens: JWTs that let a player into one scene for a time, signed with the daemon's `--token`."""

import math
import time
from base64 import urlsafe_b64encode
from typing import NamedTuple

import jwt

from kinesic import protocol
from kinesic.errors import InputError

_ALGORITHM = "HS256"


class Grant(NamedTuple):
    scene: str
    expires_at_s: float
    """Unix time."""


def issue(secret: str, scene: str, lifetime_s: float = 4 * 3600) -> str:
    """A token for `scene`, which is the path of the URL. Connections that use it end when it expires."""
    if not 0 < lifetime_s < math.inf:
        raise InputError(f"a token's lifetime must be a positive number of seconds, not {lifetime_s}")
    if not (scene := scene.strip("/")):
        raise InputError("a token needs a scene's name")
    protocol.validate(protocol.Hello, {"version": protocol.VERSION, "scene": scene})
    return jwt.encode({"scene": scene, "exp": math.ceil(time.time() + lifetime_s)}, _key(secret), _ALGORITHM)


def verify(secret: str, token: str) -> Grant:
    """What a token allows. Raises InputError, with a message that its holder may see."""
    try:
        # A backend whose clock is a little ahead issues tokens from the future.
        claims = jwt.decode(token, _key(secret), [_ALGORITHM], {"require": ["exp", "scene"], "verify_iat": False})
    except jwt.ExpiredSignatureError:
        raise InputError("the token has expired") from None
    except (jwt.MissingRequiredClaimError, jwt.ImmatureSignatureError, jwt.InvalidAudienceError) as error:
        raise InputError(f"the token is signed, but cannot be used: {error}") from None
    except jwt.PyJWTError:
        raise InputError("the token is wrong") from None
    if not isinstance(claims["scene"], str):
        raise InputError("the token's scene must be a string")
    return Grant(claims["scene"].strip("/"), float(claims["exp"]))


def _key(secret: str) -> jwt.PyJWK:
    # Whoever holds a token can try secrets against it offline.
    if len(key := secret.strip().encode()) < protocol.MIN_SIGNING_BYTES:
        raise InputError(f"scene tokens need a secret of at least {protocol.MIN_SIGNING_BYTES} characters")
    return jwt.PyJWK({"kty": "oct", "k": urlsafe_b64encode(key).decode()}, _ALGORITHM)

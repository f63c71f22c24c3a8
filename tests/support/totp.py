import time
from base64 import b32decode

from cryptography.hazmat.primitives.hashes import SHA1
from cryptography.hazmat.primitives.twofactor.totp import TOTP


def code(key):
    """What an authenticator app would show now, by another library than the product's."""
    return TOTP(b32decode(key), 6, SHA1(), 30).generate(time.time()).decode()

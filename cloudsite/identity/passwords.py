"""Argon2id at OWASP's recommended cost, which is a few hundredths of a second: the CLI pays it every run."""

import os

from cryptography.exceptions import InvalidKey
from cryptography.hazmat.primitives.kdf.argon2 import Argon2id


def hashed(secret: str) -> str:
    """The result names its own salt and cost, so the cost can rise without losing old passwords."""
    hasher = Argon2id(salt=os.urandom(16), length=32, iterations=2, lanes=1, memory_cost=19 * 1024)
    return hasher.derive_phc_encoded(secret.encode())


def matches(secret: str, stored: str) -> bool:
    """With nothing `stored` it takes as long to say no, so that timing does not tell who exists."""
    if not stored:
        hashed(secret)
        return False
    try:
        Argon2id.verify_phc_encoded(secret.encode(), stored)
    except InvalidKey:
        return False
    return True

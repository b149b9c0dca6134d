"""Encryption at rest, for credentials that must be read back: cell URLs and BMC passwords."""

import base64
import hmac

from cryptography.fernet import Fernet, InvalidToken
from django.conf import settings

from cloudsite.core.errors import CloudError


def encrypt(text: str) -> str:
    return _cipher().encrypt(text.encode()).decode()


def decrypt(sealed: str) -> str:
    try:
        return _cipher().decrypt(sealed).decode()
    except InvalidToken:
        raise CloudError(
            "A stored credential cannot be decrypted. "
            "CLOUDSITE_SECRET_KEY must be the one that this cloud was created with."
        ) from None


def _cipher() -> Fernet:
    key = hmac.digest(settings.SECRET_KEY.encode(), b"cloudsite.stored-credentials", "sha256")
    return Fernet(base64.urlsafe_b64encode(key))

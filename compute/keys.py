"""Generate and fingerprint SSH keys and X.509 certificates, in the forms that OpenStack uses."""

import base64
import hashlib
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta

from cryptography import x509
from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import rsa
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat, PublicFormat
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

from cloudsite.core.errors import InvalidField
from compute.models import KeyType

_BITS = 2048
_CERTIFICATE_LIFE = timedelta(days=3650)


@dataclass(frozen=True)
class Generated:
    public_key: str
    private_key: str = field(repr=False)


def generate(kind: str, user_id: str) -> Generated:
    key = rsa.generate_private_key(public_exponent=65537, key_size=_BITS)
    private = key.private_bytes(Encoding.PEM, PrivateFormat.TraditionalOpenSSL, NoEncryption()).decode()
    if kind == KeyType.X509:
        return Generated(_self_signed(key, user_id), private)
    public = key.public_key().public_bytes(Encoding.OpenSSH, PublicFormat.OpenSSH).decode()
    return Generated(f"{public} Generated-by-Cloudsite", private)


def fingerprint(kind: str, public_key: str) -> str:
    """Raises unless the text is a key of this kind. The digests name a key and protect nothing."""
    text = public_key.strip().encode()
    try:
        if kind == KeyType.X509:
            return x509.load_pem_x509_certificate(text).fingerprint(hashes.SHA1()).hex(":")
        serialization.load_ssh_public_key(text)
        return hashlib.md5(base64.b64decode(text.split()[1]), usedforsecurity=False).digest().hex(":")
    except (ValueError, UnsupportedAlgorithm, x509.InvalidVersion):
        expected = "a PEM certificate" if kind == KeyType.X509 else "an OpenSSH public key"
        raise InvalidField("keypair.public_key", f"Keypair data is invalid: it must be {expected}.") from None


def _self_signed(key: rsa.RSAPrivateKey, user_id: str) -> str:
    name = x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, user_id.encode()[:64].decode(errors="ignore"))])
    now = datetime.now(UTC)
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), x509.random_serial_number())
        .not_valid_before(now)
        .not_valid_after(now + _CERTIFICATE_LIFE)
        .add_extension(x509.ExtendedKeyUsage([ExtendedKeyUsageOID.CLIENT_AUTH]), critical=False)
        .sign(key, hashes.SHA256())
    )
    return certificate.public_bytes(Encoding.PEM).decode()

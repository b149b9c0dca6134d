from django.db import models


class KeyType(models.TextChoices):
    SSH = "ssh"
    X509 = "x509"


class Keypair(models.Model):
    """A user's public key. The private half is never stored."""

    user_id = models.CharField(max_length=255)
    name = models.CharField(max_length=255)
    type = models.CharField(max_length=16, default=KeyType.SSH)
    public_key = models.TextField()
    fingerprint = models.CharField(max_length=255)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["user_id", "name"], name="keypair_name_per_user")]

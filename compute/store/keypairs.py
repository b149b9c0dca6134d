"""Add and delete a user's keypairs."""

from cloudsite.core.db import CONTROL, transaction
from cloudsite.core.errors import Conflict, NotFound
from compute.models import Keypair
from compute.store import quotas


def create(keypair: Keypair, project_id: str | None) -> Keypair:
    """The project is the one whose limit applies."""
    with transaction(CONTROL):
        quotas.check_keypair(project_id, keypair.user_id)  # Its lock makes the next check hold too.
        if Keypair.objects.filter(user_id=keypair.user_id, name=keypair.name).exists():
            raise Conflict(f"Key pair '{keypair.name}' already exists.")
        keypair.save(force_insert=True)
    return keypair


def delete(name: str, user_id: str) -> None:
    if not Keypair.objects.filter(user_id=user_id, name=name).delete()[0]:
        raise missing(name, user_id)


def missing(name: str, user_id: str) -> NotFound:
    return NotFound(f"Keypair {name[:255]} not found for user {user_id[:255]}")

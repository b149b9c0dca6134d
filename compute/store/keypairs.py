"""Add and delete a user's keypairs."""

from cloudsite.core.db import CONTROL, lock, transaction
from cloudsite.core.errors import Conflict, NotFound
from cloudsite.core.quotas.engine import exceeds
from compute.models import Keypair
from compute.store import quotas


def create(keypair: Keypair, project_id: str | None) -> Keypair:
    """Keypairs are counted by user, against the limit of the project in use."""
    theirs = Keypair.objects.filter(user_id=keypair.user_id)
    with transaction(CONTROL):
        most = quotas.limit(project_id or "", keypair.user_id, "key_pairs")
        lock(f"keypairs:{keypair.user_id}")
        if exceeds(theirs.count() + 1, most):
            raise quotas.QUOTAS.refusal("key_pairs", most)
        if theirs.filter(name=keypair.name).exists():
            raise Conflict(f"Key pair '{keypair.name}' already exists.")
        keypair.save(force_insert=True)
    return keypair


def delete(name: str, user_id: str) -> None:
    if not Keypair.objects.filter(user_id=user_id, name=name).delete()[0]:
        raise missing(name, user_id)


def missing(name: str, user_id: str) -> NotFound:
    return NotFound(f"Keypair {name[:255]} not found for user {user_id[:255]}")

"""Import, generate and delete keypairs. With no `user_id` these act on the caller's own."""

from cloudsite.core.db import CONTROL, transaction
from cloudsite.core.errors import Conflict
from cloudsite.core.policy import Caller
from compute import keys, quota
from compute.models import Keypair, KeyType
from compute.policies import keypairs as policies
from compute.queries import keypairs


def import_key(
    caller: Caller, name: str, public_key: str, kind: str = KeyType.SSH, user_id: str | None = None
) -> Keypair:
    owner = user_id or caller.user_id
    caller.require(policies.CREATE, user_id=owner)
    fingerprint = keys.fingerprint(kind, public_key)
    with transaction(CONTROL):
        quota.check_keypair(caller.project_id, owner)  # Its lock makes the next check hold too.
        if Keypair.objects.filter(user_id=owner, name=name).exists():
            raise Conflict(f"Key pair '{name}' already exists.")
        return Keypair.objects.create(
            user_id=owner, name=name, type=kind, public_key=public_key, fingerprint=fingerprint
        )


def generate(
    caller: Caller, name: str, kind: str = KeyType.SSH, user_id: str | None = None
) -> tuple[Keypair, str]:
    """Returns the private key as well. This is the only time that anyone sees it."""
    owner = user_id or caller.user_id
    caller.require(policies.CREATE, user_id=owner)
    made = keys.generate(kind, owner)
    return import_key(caller, name, made.public_key, kind, owner), made.private_key


def delete(caller: Caller, name: str, user_id: str | None = None) -> None:
    owner = user_id or caller.user_id
    caller.require(policies.DELETE, user_id=owner)
    if not Keypair.objects.filter(user_id=owner, name=name).delete()[0]:
        raise keypairs.missing(name, owner)

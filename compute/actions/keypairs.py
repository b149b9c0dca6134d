"""Import, generate and delete keypairs. With no `user_id` these act on the caller's own."""

from cloudsite.core.policy import Caller
from compute import keys
from compute.models import Keypair, KeyType
from compute.policies import keypairs as policies
from compute.store import keypairs


def import_key(
    caller: Caller, name: str, public_key: str, kind: str = KeyType.SSH, user_id: str | None = None
) -> Keypair:
    owner = user_id or caller.user_id
    caller.require(policies.CREATE, user_id=owner)
    fingerprint = keys.fingerprint(kind, public_key)
    keypair = Keypair(user_id=owner, name=name, type=kind, public_key=public_key, fingerprint=fingerprint)
    return keypairs.create(keypair, caller.project_id)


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
    keypairs.delete(name, owner)

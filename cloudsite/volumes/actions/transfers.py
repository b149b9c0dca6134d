"""Offer a volume to another project, and accept or withdraw the offer."""

from cloudsite.core.errors import BadRequest
from cloudsite.core.policy import Caller
from cloudsite.volumes import policies
from cloudsite.volumes.models import Transfer
from cloudsite.volumes.queries import lookups
from cloudsite.volumes.store import transfers


def offer(caller: Caller, volume_id: str, name: str | None) -> tuple[Transfer, str]:
    return transfers.offer(lookups.get_volume(caller, volume_id, policies.CREATE_TRANSFER), name)


def accept(caller: Caller, transfer_id: str, key: str) -> Transfer:
    caller.require(policies.ACCEPT_TRANSFER)
    transfer = transfers.opened_by(transfer_id, key)
    if not lookups.visible_types(caller).filter(pk=transfer.volume.type_id).exists():
        raise BadRequest("The volume has a private type. An admin must first give your project access to it.")
    transfers.accept(transfer, caller.project, caller.user_id)
    return transfer


def withdraw(caller: Caller, transfer_id: str) -> None:
    transfers.withdraw(lookups.get_transfer(caller, transfer_id, policies.DELETE_TRANSFER))

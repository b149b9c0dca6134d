"""Dismiss the cause of a failure."""

from cloudsite.core.policy import Caller
from cloudsite.volumes import policies
from cloudsite.volumes.queries.lookups import get_message
from cloudsite.volumes.store import messages


def delete(caller: Caller, message_id: str) -> None:
    messages.delete(get_message(caller, message_id, policies.DELETE_MESSAGE))

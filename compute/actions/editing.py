"""Change a server's record. None of this reaches its guest, so each is done when it returns."""

from collections.abc import Collection, Mapping
from typing import TypedDict

from cloudsite.core.errors import BadRequest, NotFound
from cloudsite.core.policy import Caller, Policy
from compute import states
from compute.actions.lifecycle import changing
from compute.models import Server
from compute.models.servers import pack_tags
from compute.policies import server_actions as policies
from compute.queries import servers
from compute.store import quotas
from compute.store.action_log import log_action
from compute.store.servers import update_server
from compute.workflows.server import require_state

MAX_TAGS = 50


class Edits(TypedDict, total=False):
    """New values, by the server's fields. One that is left out stays as it is."""

    name: str
    description: str | None
    hostname: str
    access_ipv4: str
    access_ipv6: str
    auto_disk_config: bool


class NoSuchMetadatum(NotFound):
    def __init__(self, key: str) -> None:
        super().__init__(f"Metadata item {key[:255]} was not found.")


class NoSuchTag(NotFound):
    def __init__(self, tag: str) -> None:
        super().__init__(f"The server has no tag {tag[:255]}.")


def update(caller: Caller, server_id: str, edits: Edits) -> None:
    with changing(caller, server_id, policies.UPDATE, despite_lock=True) as server:
        require_state(server, states.UPDATE)
        update_server(server, **edits)


def clear_password(caller: Caller, server_id: str) -> None:
    with changing(caller, server_id, policies.CLEAR_PASSWORD, despite_lock=True) as server:
        require_state(server, states.UPDATE)
        update_server(server, password="")


def lock(caller: Caller, server_id: str, reason: str | None = None) -> None:
    """Refuse actions from all but admins. The owner's lock never replaces an admin's."""
    with changing(caller, server_id, policies.LOCK, despite_lock=True) as server:
        require_state(server, states.LOCK)
        if (locker := _locker(caller, server)) == "admin" or server.locked_by != "admin":
            update_server(server, locked_by=locker, locked_reason=reason)
            log_action(caller, server, states.LOCK.action)


def unlock(caller: Caller, server_id: str) -> None:
    with changing(caller, server_id, policies.UNLOCK, despite_lock=True) as server:
        require_state(server, states.UNLOCK)
        if server.locked_by not in (None, _locker(caller, server)):
            caller.require(policies.OVERRIDE_LOCK, project_id=server.project_id)
        update_server(server, locked_by=None, locked_reason=None)
        log_action(caller, server, states.UNLOCK.action)


def reset_state(caller: Caller, server_id: str, *, to_error: bool) -> None:
    """Refused while work holds the server, since only that work can put its claims back."""
    transition = states.RESET_TO_ERROR if to_error else states.RESET_TO_ACTIVE
    with changing(caller, server_id, policies.RESET_STATE) as server:
        require_state(server, transition)
        fault = server.fault if server.state == transition.result else None
        update_server(server, state=transition.result, fault=fault)
        log_action(caller, server, transition.action)


def merge_metadata(caller: Caller, server_id: str, items: Mapping[str, str]) -> dict[str, str]:
    return _write_metadata(caller, server_id, policies.MERGE_METADATA, items, keep_others=True)


def replace_metadata(caller: Caller, server_id: str, items: Mapping[str, str]) -> dict[str, str]:
    return _write_metadata(caller, server_id, policies.REPLACE_METADATA, items, keep_others=False)


def set_metadatum(caller: Caller, server_id: str, key: str, value: str) -> None:
    _write_metadata(caller, server_id, policies.SET_METADATUM, {key: value}, keep_others=True)


def delete_metadatum(caller: Caller, server_id: str, key: str) -> None:
    with changing(caller, server_id, policies.DELETE_METADATUM) as server:
        require_state(server, states.SET_METADATA)
        if key not in server.metadata:
            raise NoSuchMetadatum(key)
        del server.metadata[key]
        update_server(server, metadata=server.metadata)


def replace_tags(caller: Caller, server_id: str, tags: Collection[str]) -> list[str]:
    with changing(caller, server_id, policies.REPLACE_TAGS, despite_lock=True) as server:
        _write_tags(server, tags)
    return server.tags


def clear_tags(caller: Caller, server_id: str) -> None:
    with changing(caller, server_id, policies.CLEAR_TAGS, despite_lock=True) as server:
        _write_tags(server, ())


def add_tag(caller: Caller, server_id: str, tag: str) -> bool:
    """Returns whether the tag is new."""
    with changing(caller, server_id, policies.ADD_TAG, despite_lock=True) as server:
        before = server.tags
        _write_tags(server, {*before, tag})
    return tag not in before


def remove_tag(caller: Caller, server_id: str, tag: str) -> None:
    with changing(caller, server_id, policies.REMOVE_TAG, despite_lock=True) as server:
        if tag not in server.tags:
            raise NoSuchTag(tag)
        _write_tags(server, set(server.tags) - {tag})


def _locker(caller: Caller, server: Server) -> str:
    return "owner" if caller.project_id == server.project_id else "admin"


def _write_metadata(
    caller: Caller, server_id: str, policy: Policy, items: Mapping[str, str], *, keep_others: bool
) -> dict[str, str]:
    place = servers.locate(caller, server_id, policy)
    most = quotas.limit(place.project_id, place.user_id, "metadata_items")
    with changing(caller, server_id, policy) as server:
        require_state(server, states.SET_METADATA)
        metadata = {**(server.metadata if keep_others else {}), **items}
        quotas.check_metadata_within(most, metadata)
        update_server(server, metadata=metadata)
    return metadata


def _write_tags(server: Server, tags: Collection[str]) -> None:
    require_state(server, states.SET_TAGS)
    if len(tags) > MAX_TAGS:
        raise BadRequest(f"A server can have at most {MAX_TAGS} tags.")
    update_server(server, packed_tags=pack_tags(tags))

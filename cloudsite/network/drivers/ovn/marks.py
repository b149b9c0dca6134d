"""How this cloud's rows are known among others' in the northbound database.

Each has the cloud's id and its resource in `external_ids`. Its UUID is also ours to choose: a hash of its
`Key`, and then the end of the cloud's id. So a row is found without a search, and is still known to be ours
when its `external_ids` have been stripped.
"""

import hashlib
from collections.abc import Mapping
from uuid import UUID

from cloudsite.network.drivers.ovn.resources import Kind, Owner
from cloudsite.network.drivers.ovn.rows import Key

CLOUD = "cloudsite:cloud"
RESOURCE = "cloudsite:resource"
_SHARED_BYTES = 6
"""At the end, since OVN's hash tables use a UUID's first four."""


def uuid_of(key: Key, cloud_id: UUID) -> UUID:
    name = f"{key.table} {key.owner.kind} {key.part}".encode() + key.owner.id.bytes
    digest = hashlib.blake2b(name, digest_size=16 - _SHARED_BYTES).digest()
    return UUID(bytes=digest + cloud_id.bytes[-_SHARED_BYTES:])


def external_ids(owner: Owner, cloud_id: UUID) -> dict[str, str]:
    return {CLOUD: str(cloud_id), RESOURCE: f"{owner.kind}/{owner.id}"}


def owner_of(uuid: UUID, marks: Mapping[str, str], cloud_id: UUID) -> Owner | None:
    """None if the row is not ours."""
    if marks.get(CLOUD) != str(cloud_id) and uuid.bytes[-_SHARED_BYTES:] != cloud_id.bytes[-_SHARED_BYTES:]:
        return None
    kind, _, resource_id = marks.get(RESOURCE, "").partition("/")
    try:
        return Owner(Kind(kind), UUID(resource_id))
    except ValueError:
        return Owner(Kind.UNKNOWN, uuid)

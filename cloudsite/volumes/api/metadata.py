"""The metadata of volumes and of snapshots, which work alike under different policies."""

import hashlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

import orjson

from cloudsite.core.errors import InvalidField, PreconditionFailed
from cloudsite.core.http import ApiRequest, Response, Schema, endpoint, route
from cloudsite.core.http.endpoints import Endpoint
from cloudsite.core.http.schemas import ONE_KEY, wrapped
from cloudsite.core.policy import Caller, Policy
from cloudsite.volumes import policies, versions
from cloudsite.volumes.actions import metadata
from cloudsite.volumes.api.schemas import METADATA
from cloudsite.volumes.api.service import VolumeView
from cloudsite.volumes.models import Stored
from cloudsite.volumes.queries import lookups
from cloudsite.volumes.store.edits import Edit

WHOLE = Schema(wrapped("metadata", METADATA))
ITEM = Schema(wrapped("meta", METADATA | ONE_KEY))


@dataclass(frozen=True)
class Owner:
    """A kind of thing that has metadata."""

    parameter: str
    find: Callable[[Caller, str, Policy], Stored]
    edit: Callable[[Caller, str, Policy, Edit], dict[str, str]]
    show: Policy
    add: Policy
    update: Policy
    delete: Policy

    def endpoints(self, body: Schema) -> dict[str, Endpoint]:
        return {
            "get": endpoint(policy=self.show, deferred=True),
            "post": endpoint(policy=self.add, deferred=True, body=body),
            "put": endpoint(policy=self.update, deferred=True, body=body),
            "delete": endpoint(policy=self.delete, deferred=True, status=200),
        }


VOLUME = Owner(
    "volume_id",
    lookups.get_volume,
    metadata.edit_volume,
    policies.SHOW_METADATA,
    policies.ADD_METADATA,
    policies.UPDATE_METADATA,
    policies.DELETE_METADATA,
)
SNAPSHOT = Owner(
    "snapshot_id",
    lookups.get_snapshot,
    metadata.edit_snapshot,
    policies.SHOW_SNAPSHOT_METADATA,
    policies.UPDATE_SNAPSHOT_METADATA,
    policies.UPDATE_SNAPSHOT_METADATA,
    policies.DELETE_SNAPSHOT_METADATA,
)


class _MetadataView(VolumeView):
    owner: ClassVar[Owner]

    def read(self) -> Mapping[str, str]:
        found = self.owner.find(self.request.caller, self.kwargs[self.owner.parameter], self.owner.show)
        return dict(found.metadata)

    def write(self, policy: Policy, edit: Edit) -> dict[str, str]:
        """With `If-Match`, only if the metadata is still what the client read."""
        request = self.request
        header = (
            request.headers.get("If-Match", "*") if request.microversion >= versions.METADATA_ETAG else "*"
        )
        expected = {each.strip().strip('"') for each in header.split(",")}

        def checked(before: Mapping[str, str]) -> Mapping[str, str]:
            if expected.isdisjoint({"*", _etag(before)}):
                raise PreconditionFailed("The metadata has changed since that ETag. Read it again.")
            return edit(before)

        return self.owner.edit(request.caller, self.kwargs[self.owner.parameter], policy, checked)


class _Whole(_MetadataView):
    def get(self, request: ApiRequest, **path: str) -> Response:
        found = self.read()
        headers = {"ETag": f'"{_etag(found)}"'} if request.microversion >= versions.METADATA_ETAG else {}
        return Response({"metadata": found}, headers=headers)

    def post(self, request: ApiRequest, **path: str) -> Response:
        """Add these keys, and keep the others."""
        edit = metadata.adding(request.json(WHOLE)["metadata"])
        return Response({"metadata": self.write(self.owner.add, edit)})

    def put(self, request: ApiRequest, **path: str) -> Response:
        """Replace all the keys."""
        wanted = request.json(WHOLE)["metadata"]
        return Response({"metadata": self.write(self.owner.update, lambda before: wanted)})


class _Item(_MetadataView):
    def get(self, request: ApiRequest, key: str, **path: str) -> Response:
        return Response({"meta": {key: metadata.value_of(self.read(), key)}})

    def put(self, request: ApiRequest, key: str, **path: str) -> Response:
        item = request.json(ITEM)["meta"]
        require_key(item, key)
        self.write(self.owner.update, metadata.adding(item))
        return Response({"meta": item})

    def delete(self, request: ApiRequest, key: str, **path: str) -> None:
        self.write(self.owner.delete, metadata.removing(key))


class VolumeMetadata(_Whole):
    owner, endpoints = VOLUME, VOLUME.endpoints(WHOLE)


class VolumeMetadataItem(_Item):
    owner, endpoints = VOLUME, VOLUME.endpoints(ITEM)


class SnapshotMetadata(_Whole):
    owner, endpoints = SNAPSHOT, SNAPSHOT.endpoints(WHOLE)


class SnapshotMetadataItem(_Item):
    owner, endpoints = SNAPSHOT, SNAPSHOT.endpoints(ITEM)


def require_key(item: Mapping[str, Any], key: str) -> None:
    if key not in item:
        raise InvalidField("body", "Its key must be the one in the path.")


def _etag(found: Mapping[str, str]) -> str:
    return hashlib.sha256(orjson.dumps(found, option=orjson.OPT_SORT_KEYS)).hexdigest()[:32]


urlpatterns = [
    route("volumes/{volume_id}/metadata", VolumeMetadata),
    route("volumes/{volume_id}/metadata/{key}", VolumeMetadataItem),
    route("snapshots/{snapshot_id}/metadata", SnapshotMetadata),
    route("snapshots/{snapshot_id}/metadata/{key}", SnapshotMetadataItem),
]

"""Image records, and the query string of their list."""

from functools import partial
from typing import Any, NoReturn
from uuid import UUID

from cloudsite.core.errors import NotFound, UnsupportedMediaType
from cloudsite.core.http import ApiRequest, Response, Schema, endpoint
from cloudsite.images import actions, policies, queries
from cloudsite.images.api import schemas
from cloudsite.images.api.service import PAGER, SORTING, ImageView, image_owner
from cloudsite.images.models import Image, MemberStatus, Visibility

_PATCH_TYPE = "application/openstack-images-v2.1-json-patch"
_OLD_PATCH_TYPE = "application/openstack-images-v2.0-json-patch"
_EMPTY_ID = "No image has an empty id. To list images, leave out the final slash."
_OBJECT = Schema({"type": "object"})
_COLUMNS = [*schemas.WRITABLE, "id", "status", "size", "virtual_size", "checksum", "os_hash_value"]
_SORTABLE = (
    *("id", "name", "status", "disk_format", "container_format", "created_at", "updated_at"),
    *("size", "virtual_size", "min_ram", "min_disk", "owner", "visibility"),
)
_SORT_COLUMNS = {name: name for name in _SORTABLE}
_NOT_PROPERTIES = {
    *queries.FILTERS,
    *("limit", "marker", "sort", "sort_key", "sort_dir"),
    *("tag", "visibility", "member_status", "os_hidden"),
}


def present(image: Image) -> dict[str, Any]:
    return {
        **image.properties,
        **{name: getattr(image, name) for name in _COLUMNS},
        "os_hash_algo": "sha512" if image.os_hash_value else None,
        "created_at": image.created_at,
        "updated_at": image.updated_at,
        "self": f"/v2/images/{image.id}",
        "file": f"/v2/images/{image.id}/file",
        "schema": "/v2/schemas/image",
    }


class Images(ImageView):
    @endpoint(policy=policies.LIST, deferred=True)
    def get(self, request: ApiRequest) -> Response:
        if request.path.endswith("/"):
            raise NotFound(_EMPTY_ID)
        wanted = _search(request)
        page = queries.search(
            request.caller, wanted, PAGER.read(request, SORTING.read(request, _SORT_COLUMNS))
        )
        return PAGER.reply(request, "images", [present(image) for image in page.rows], page)

    @endpoint(policy=policies.CREATE, deferred=True, body=schemas.FIELDS)
    def post(self, request: ApiRequest) -> Response:
        body = dict(request.json(_OBJECT))
        image_id = None
        if "id" in body:
            schemas.FIELDS.check({"id": body["id"]})
            image_id = UUID(body.pop("id"))
        attributes = schemas.new_attributes(body, request.caller.project_id)
        image = actions.create(request.caller, attributes, image_id)
        location = f"{request.base_url}/image/v2/images/{image.id}"
        return Response(
            present(image),
            status=201,
            headers={"Location": location, "OpenStack-image-import-methods": schemas.IMPORT_METHOD},
        )

    @endpoint(any_token=True)
    def delete(self, request: ApiRequest) -> NoReturn:
        raise NotFound(_EMPTY_ID)


class OneImage(ImageView):
    @endpoint(policy=policies.SHOW, target=image_owner)
    def get(self, request: ApiRequest, image_id: str) -> Response:
        return Response(present(queries.get(request.caller, image_id)))

    @endpoint(policy=policies.UPDATE, deferred=True, body=schemas.PATCH)
    def patch(self, request: ApiRequest, image_id: str) -> Response:
        media_type = request.content_type.partition(";")[0].strip()
        if media_type not in (_PATCH_TYPE, _OLD_PATCH_TYPE):
            refusal = UnsupportedMediaType(f"Send a patch as {_PATCH_TYPE}.")
            refusal.headers["Accept-Patch"] = _PATCH_TYPE
            raise refusal
        is_old = media_type == _OLD_PATCH_TYPE
        edit = partial(
            schemas.patch, schemas.from_old_patch(request.json()) if is_old else request.json(schemas.PATCH)
        )
        return Response(present(actions.update(request.caller, image_id, edit)))

    @endpoint(policy=policies.DELETE, target=image_owner)
    def delete(self, request: ApiRequest, image_id: str) -> None:
        actions.delete(request.caller, image_id)


class Tag(ImageView):
    @endpoint(policy=policies.UPDATE, deferred=True)
    def put(self, request: ApiRequest, image_id: str, tag: str) -> None:
        schemas.FIELDS.check({"tags": [tag]})
        actions.add_tag(request.caller, image_id, tag)

    @endpoint(policy=policies.UPDATE, target=image_owner)
    def delete(self, request: ApiRequest, image_id: str, tag: str) -> None:
        actions.remove_tag(request.caller, image_id, tag)


class Activation(ImageView):
    @endpoint(policy=(policies.DEACTIVATE, policies.REACTIVATE), deferred=True)
    def post(self, request: ApiRequest, image_id: str, active: bool) -> None:
        actions.set_active(request.caller, image_id, active)


def _search(request: ApiRequest) -> queries.Search:
    query = request.query
    columns = queries.conditions(query.lists(), hidden=bool(request.flag("os_hidden")))
    return queries.Search(
        columns,
        visibility=request.choice("visibility", [*Visibility.values, "all"]),
        member_status=request.choice("member_status", [*MemberStatus.values, "all"]) or MemberStatus.ACCEPTED,
        tags=frozenset(query.getlist("tag")),
        properties={name: query.getlist(name)[-1] for name in query if name not in _NOT_PROPERTIES},
    )

"""The lists of traits and resource classes."""

from collections.abc import Callable
from typing import Any

from cloudsite.core.errors import BadRequest
from cloudsite.core.http import ApiRequest, Response, endpoint
from cloudsite.core.values import Booleans
from placement import policies, versions
from placement.actions import names as actions
from placement.api import schemas
from placement.api.base import PlacementView, check, check_query
from placement.queries import names
from placement.store.names import RESOURCE_CLASS, TRAIT

_BOOLEANS = Booleans(true=["true"], false=["false"])


class ResourceClasses(PlacementView):
    """The kinds of resource that can be counted."""

    @endpoint(policy=policies.LIST_CLASSES, since=versions.RESOURCE_CLASSES)
    def get(self, request: ApiRequest) -> Response:
        every = names.resource_classes(request.caller)
        return self.answer({"resource_classes": [_present_class(self, name) for name in every]})

    @endpoint(policy=policies.CREATE_CLASS, since=versions.RESOURCE_CLASSES, body=schemas.RESOURCE_CLASS)
    def post(self, request: ApiRequest) -> Response:
        name = self.body(schemas.RESOURCE_CLASS)["name"]
        actions.create_resource_class(request.caller, name)
        return Response(status=201, headers=self.location(f"resource_classes/{name}"))


class ResourceClass(PlacementView):
    """One resource class."""

    @endpoint(policy=policies.SHOW_CLASS, since=versions.RESOURCE_CLASSES)
    def get(self, request: ApiRequest, name: str) -> Response:
        names.check_exists(request.caller, RESOURCE_CLASS, name)
        return self.answer(_present_class(self, name))

    @endpoint(policy=policies.UPDATE_CLASS, deferred=True, since=versions.RESOURCE_CLASSES)
    def put(self, request: ApiRequest, name: str) -> Response:
        if request.microversion < versions.IDEMPOTENT_CLASS_PUT:
            new_name = self.body(schemas.RESOURCE_CLASS)["name"]
            actions.rename_resource_class(request.caller, name, new_name)
            return self.answer(_present_class(self, new_name))
        check({"name": name}, schemas.RESOURCE_CLASS, request.microversion, "Invalid resource class")
        is_new = actions.ensure_resource_class(request.caller, name)
        return Response(status=201 if is_new else 204, headers=self.location(f"resource_classes/{name}"))

    @endpoint(policy=policies.DELETE_CLASS, since=versions.RESOURCE_CLASSES)
    def delete(self, request: ApiRequest, name: str) -> None:
        actions.delete_resource_class(request.caller, name)


class Traits(PlacementView):
    """The qualities that a provider can have."""

    @endpoint(policy=policies.LIST_TRAITS, deferred=True, since=versions.TRAITS)
    def get(self, request: ApiRequest) -> Response:
        check_query(request, schemas.TRAIT_FILTERS)
        wanted = _name_test(request.query.get("name", "startswith:"))
        associated = request.query.get("associated")
        in_use = None if associated is None else _BOOLEANS.meaning(associated)
        if associated is not None and in_use is None:
            raise BadRequest('The query parameter "associated" only accepts "true" or "false"')
        return self.answer({"traits": list(filter(wanted, names.traits(request.caller, associated=in_use)))})


class Trait(PlacementView):
    """One trait."""

    @endpoint(policy=policies.SHOW_TRAIT, since=versions.TRAITS)
    def get(self, request: ApiRequest, name: str) -> Response:
        names.check_exists(request.caller, TRAIT, name)
        return self.answer(None, status=204)

    @endpoint(policy=policies.UPDATE_TRAIT, since=versions.TRAITS)
    def put(self, request: ApiRequest, name: str) -> Response:
        is_new = actions.ensure_trait(request.caller, name)
        return self.answer(None, status=201 if is_new else 204, at=f"traits/{name}")

    @endpoint(policy=policies.DELETE_TRAIT, since=versions.TRAITS)
    def delete(self, request: ApiRequest, name: str) -> None:
        actions.delete_trait(request.caller, name)


def _present_class(view: PlacementView, name: str) -> dict[str, Any]:
    return {"name": name, "links": [{"rel": "self", "href": view.href(f"resource_classes/{name}")}]}


def _name_test(text: str) -> Callable[[str], bool]:
    operator, colon, operand = text.partition(":")
    if colon and operator == "in":
        return set(operand.split(",")).__contains__
    if colon and operator == "startswith":
        return lambda name: name.startswith(operand)
    raise BadRequest(
        "Badly formatted name parameter. Expected name query string parameter in form: "
        f'?name=[in|startswith]:[name1,name2|prefix]. Got: "{text}"'
    )

"""The views that every kind of resource has. `routes` makes a subclass of each for one kind."""

import re
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, ClassVar

from django.urls import URLPattern

from cloudsite.core.db.filters import TAG_PARAMETERS, TagFilter, matching
from cloudsite.core.db.ordering import SortKey
from cloudsite.core.db.pages import Paging
from cloudsite.core.errors import InvalidField, NotFound
from cloudsite.core.http import ApiRequest, Response, Schema, owner_of, route
from cloudsite.core.http.endpoints import Endpoint
from cloudsite.core.http.schemas import ONE_KEY, object_of, wrapped
from cloudsite.core.policy import Policy
from cloudsite.network import policies
from cloudsite.network.actions import resources as actions
from cloudsite.network.actions.security_groups import ensure_default
from cloudsite.network.api.kinds import TEXT, Body, Kind, array
from cloudsite.network.api.service import PAGER, SORTING, NetworkView
from cloudsite.network.queries import filters, resources
from cloudsite.network.store.resources import MAX_TAGS

_MOST_AT_ONCE = 100
_NOT_FILTERS = ("fields", "limit", "marker", "page_reverse", "sort_key", "sort_dir", "verbose")
_OWNER = {"project_id": {**TEXT, "minLength": 1}, "tenant_id": {**TEXT, "minLength": 1}}
_TAG = {**TEXT, "pattern": "^[^,]+$"}
_TAGS = Schema(wrapped("tags", array(_TAG, MAX_TAGS)))


class _KindView(NetworkView):
    kind: ClassVar[Any]

    def find(self, path: Mapping[str, str]) -> Any:
        return resources.get(self.request.caller, self.kind.model, path[f"{self.kind.name}_id"])

    def show(self, rows: Sequence[Any]) -> list[Body]:
        bodies: list[Body] = self.kind.present(self.request.caller, rows)
        if fields := list(filter(None, self.request.query.getlist("fields"))):
            return [{name: body[name] for name in fields if name in body} for body in bodies]
        return bodies

    def checked_body(self) -> Body:
        """The request's body, with numbers as numbers and without the constants that it repeats."""
        body = self.request.json()
        for content in body.values() if isinstance(body, dict) else ():
            for item in content if isinstance(content, list) else [content]:
                if isinstance(item, dict):
                    _tidy(self.kind, item)
        return dict(self.request.json(self.endpoint.body if self.endpoint else None))

    def revision(self) -> int | None:
        header = self.request.headers.get("If-Match")
        if header is None:
            return None
        if not (match := re.fullmatch(r"revision_number=([0-9]{1,10})", header.strip())):
            raise InvalidField("If-Match", "It must be revision_number=N.")
        return int(match[1])


class Collection(_KindView):
    def get(self, request: ApiRequest) -> Response:
        kind = self.kind
        wanted, paging = _search(request, kind), _paging(request, kind)
        if kind.lists_default_group and paging.marker is None:
            ensure_default(request.caller)
        page = resources.search(request.caller, kind.model, wanted, paging)
        rows = page.rows[::-1] if request.flag("page_reverse") else page.rows
        return PAGER.reply(request, kind.plural, self.show(rows), page)

    def post(self, request: ApiRequest) -> Response:
        kind, body = self.kind, self.checked_body()
        items = body.get(kind.plural) or [body[kind.name]]
        made = self.show(actions.all_or_none(partial(self._create, item) for item in items))
        return Response({kind.plural: made} if kind.plural in body else {kind.name: made[0]}, status=201)

    def _create(self, item: Body) -> Any:
        owners = {item.pop(name) for name in _OWNER if name in item}
        if len(owners) > 1:
            raise InvalidField("tenant_id", "It must equal project_id.")
        caller = self.request.caller
        return self.kind.create(caller, owners.pop() if owners else caller.project, item)


class Item(_KindView):
    def get(self, request: ApiRequest, **path: str) -> Response:
        return Response({self.kind.name: self.show([self.find(path)])[0]})

    def delete(self, request: ApiRequest, **path: str) -> None:
        row = self.find(path)
        with actions.at_revision(row, self.revision()):
            self.kind.delete(request.caller, row)


class EditableItem(Item):
    def put(self, request: ApiRequest, **path: str) -> Response:
        row, changes = self.find(path), self.checked_body()[self.kind.name]
        with actions.at_revision(row, self.revision()):
            row = self.kind.actions.update(request.caller, row, self.kind.to_columns(changes))
        return Response({self.kind.name: self.show([row])[0]})


class Tags(_KindView):
    def get(self, request: ApiRequest, **path: str) -> Response:
        return Response({"tags": self.find(path).tags})

    def put(self, request: ApiRequest, **path: str) -> Response:
        row, tags = self.find(path), set(request.json(_TAGS)["tags"])
        return Response({"tags": actions.retag(request.caller, row, lambda _: tags)})

    def delete(self, request: ApiRequest, **path: str) -> None:
        actions.retag(request.caller, self.find(path), lambda _: set())


class Tag(_KindView):
    def get(self, request: ApiRequest, tag: str, **path: str) -> None:
        _without(tag, set(self.find(path).tags))

    def put(self, request: ApiRequest, tag: str, **path: str) -> Response:
        _TAGS.check({"tags": [tag]})
        actions.retag(request.caller, self.find(path), lambda tags: tags | {tag})
        return Response(status=201)

    def delete(self, request: ApiRequest, tag: str, **path: str) -> None:
        actions.retag(request.caller, self.find(path), partial(_without, tag))


def routes(kind: Kind[Any]) -> list[URLPattern]:
    def view(base: type[_KindView], **declared: Endpoint) -> Any:
        name = kind.model.__name__ + base.__name__.removeprefix("Editable")
        return type(name, (base,), {"kind": kind, "endpoints": declared})

    owner = owner_of(
        lambda caller, id: resources.get(caller, kind.model, id), f"{kind.name}_id", policies.target_of
    )
    read = Endpoint(policy=policies.TO_READ[kind.model], target=owner)
    delete = _deferred(policies.TO_DELETE[kind.model])
    new = object_of({**kind.creatable, **_OWNER}, *kind.required)
    one_or_many = object_of({kind.name: new, kind.plural: {**array(new, _MOST_AT_ONCE), "minItems": 1}})
    creation = Schema({**one_or_many, **ONE_KEY})
    create = _deferred(policies.TO_CREATE[kind.model], creation)
    collection = route(kind.path, view(Collection, get=_deferred(policies.TO_READ[kind.model]), post=create))
    item = f"{kind.path}/{{{kind.name}_id}}"
    if not kind.updatable:
        return [collection, route(item, view(Item, get=read, delete=delete))]

    guards = policies.OF[kind.model]
    update = _deferred(guards.update.policy, Schema(wrapped(kind.name, object_of(kind.updatable))))
    untag = Endpoint(policy=guards.tag.policy, target=owner)
    return [
        collection,
        route(item, view(EditableItem, get=read, put=update, delete=delete)),
        route(item + "/tags", view(Tags, get=read, put=_deferred(guards.tag.policy, _TAGS), delete=untag)),
        route(item + "/tags/{tag}", view(Tag, get=read, put=_deferred(guards.tag.policy), delete=untag)),
    ]


def _search(request: ApiRequest, kind: Kind[Any]) -> resources.Search:
    caller, query = request.caller, request.query
    others = _NOT_FILTERS + (TAG_PARAMETERS if kind.updatable else ())
    wanted = matching(
        filters.table(caller, kind.model, kind.columns_for(caller), kind.constants),
        (parameter for parameter in query.lists() if parameter[0] not in others),
        refusal=f"You cannot filter {kind.plural} by it.",
    )
    tags = (frozenset(",".join(query.getlist(name)).split(",")) - {""} for name in TAG_PARAMETERS)
    return resources.Search(wanted, TagFilter(*tags))


def _paging(request: ApiRequest, kind: Kind[Any]) -> Paging:
    keys = SORTING.read(request, kind.columns_for(request.caller))
    backwards = bool(request.flag("page_reverse"))
    return PAGER.read(request, [SortKey(key.field, key.descending != backwards) for key in keys])


def _deferred(policy: Policy, body: Schema | None = None) -> Endpoint:
    return Endpoint(body=body, policy=policy, deferred=True)


def _tidy(kind: Kind[Any], item: Body) -> None:
    for name in kind.numbers:
        if isinstance(text := item.get(name), str) and re.fullmatch("[0-9]{1,10}", text):
            item[name] = int(text)
    for name in item.keys() & kind.constants.keys():
        value, only = item.pop(name), kind.constants[name]
        if value != only and (value or only):
            raise InvalidField(name, f"Cloudsite does not support this feature. It can only be {only!r}.")


def _without(tag: str, tags: set[str]) -> set[str]:
    if tag not in tags:
        raise NotFound(f"Tag {tag[:255]} could not be found.", "TagNotFound")
    return tags - {tag}

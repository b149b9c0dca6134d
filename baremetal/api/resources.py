"""Read and show a kind of record, with the fields that the microversion has and the request asks for."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from operator import itemgetter
from typing import Any, ClassVar

import orjson

from baremetal import fields as checks
from baremetal import versions
from baremetal.api.service import PAGER, SORTING, accept_parameters, links, needs, root, version_of
from baremetal.models import Record
from baremetal.queries import scope
from cloudsite.core.db.pages import Paging
from cloudsite.core.errors import InvalidField
from cloudsite.core.http import ApiRequest, Response, Schema, Version
from cloudsite.core.http.schemas import json_patch, object_of
from cloudsite.core.patches import Change
from cloudsite.core.policy import Caller

_GAP = "<uuid>"
PAGING = dict.fromkeys(("limit", "marker", "sort_key", "sort_dir"), versions.BASE)
RECORD_FIELDS = dict.fromkeys(("uuid", "extra", "created_at", "updated_at"), versions.BASE)
_SHOWING = {"fields": versions.FIELDS}
_LISTING = {**PAGING, **_SHOWING, "detail": versions.DETAIL_FLAG}

OBJECT = Schema({"type": "object"})
PATCH = json_patch({"type": "string", "pattern": "^/"})


def described(form: checks.Form) -> Schema:
    """For the OpenAPI document. The actions check the values."""
    types = {name: {"type": field.json_type} for name, field in form.fields.items()}
    return Schema(object_of(types, *(name for name, field in form.fields.items() if field.required)))


class Resource:
    collection: ClassVar[str]
    model: ClassVar[type[Record]]
    fields: ClassVar[Mapping[str, Version]]
    """Each field, and the version that added it."""
    brief: ClassVar[Sequence[str]] = ()
    """The fields of a list without detail. None named means all of them."""
    columns: ClassVar[Mapping[str, str]] = {}
    """The column behind a field, where that has another name."""
    constants: ClassVar[Mapping[str, object]] = {}
    """Fields for what Cloudsite does not have, which are always empty."""
    children: ClassVar[Mapping[str, Version]] = {}
    """What a full record links to."""
    visible: ClassVar[Callable[[Caller], scope.Rows]]
    """The query for every row that the caller may know of. A marker must be one of them."""

    def given(self, request: ApiRequest) -> dict[str, Any]:
        """The fields of one to create."""
        given: dict[str, Any] = request.json(OBJECT)
        for name in given:
            self._needs(request, name)
        return given

    def changes(self, request: ApiRequest) -> list[Change]:
        changes = []
        for entry in request.json(PATCH):
            change = Change(**entry)
            if change.op != "remove" and "value" not in entry:
                raise InvalidField("value", f"It is required to {change.op} {change.path[:200]}.")
            self._needs(request, change.field)
            changes.append(change)
        return changes

    def show(self, request: ApiRequest, record: Record) -> Response:
        accept_parameters(request, _SHOWING)
        return Response(self.one(request, record, self.asked_for(request)))

    def created(self, request: ApiRequest, record: Record) -> Response:
        location = self.links_of(root(request), str(record.uuid))[0]["href"]
        return Response(self.one(request, record), status=201, headers={"Location": location})

    def one(self, request: ApiRequest, record: Record, asked: Sequence[str] | None = None) -> dict[str, Any]:
        columns = (*self._columns(asked or self._all(request)).values(), "uuid")
        return self._present(request, [[getattr(record, column) for column in columns]], asked)[0]

    def page(
        self,
        request: ApiRequest,
        rows: scope.Rows,
        *,
        detail: bool = False,
        filters: Mapping[str, Version] | None = None,
    ) -> Response:
        """`filters` are the parameters that the caller has applied to `rows` already."""
        accept_parameters(request, {**_LISTING, **(filters or {})})
        detail = detail or bool(request.flag("detail"))
        asked = self.asked_for(request)
        if asked and detail:
            raise InvalidField("fields", "It cannot be combined with detail.")
        if not (asked or detail) and self.brief:
            asked = [name for name in self.brief if self.fields[name] <= request.microversion]
        paging, columns = self._paging(request), self._columns(asked or self._all(request)).values()
        page = scope.page(rows, paging, columns, markers=type(self).visible(request.caller))
        shown = self._present(request, page.rows, asked)
        return PAGER.reply(request, self.collection, shown, page, itemgetter(-1))

    def asked_for(self, request: ApiRequest) -> list[str] | None:
        if "fields" not in request.query:
            return None
        asked = [name.strip() for text in request.query.getlist("fields") for name in text.split(",")]
        for name in asked:
            if name not in self.fields and name != "links":
                raise InvalidField("fields", f"There is no field {name[:64]!r}.")
            self._needs(request, name)
        return [name for name in asked if name != "links"] or ["uuid"]

    def links_of(self, root: str, uuid: str) -> list[dict[str, str]]:
        return links(root, f"{self.collection}/{uuid}")

    def complete(self, request: ApiRequest, shown: list[dict[str, Any]]) -> None:
        """Work out the fields that are not simply columns."""

    def _needs(self, request: ApiRequest, field: str, what: str = "The field") -> None:
        needs(request, self.fields.get(field, versions.BASE), f"{what} {field}")

    def _all(self, request: ApiRequest) -> list[str]:
        version = version_of(request)
        return [name for name, since in self.fields.items() if since <= version]

    def _columns(self, names: Sequence[str]) -> dict[str, str]:
        return {name: self.columns.get(name, name) for name in names if name not in self.constants}

    def _present(
        self, request: ApiRequest, rows: Iterable[Sequence[Any]], asked: Sequence[str] | None
    ) -> list[dict[str, Any]]:
        """Each row has the values of `_columns`, and then the UUID."""
        names = asked or self._all(request)
        stored = list(self._columns(names))
        constants = {name: self.constants[name] for name in names if name in self.constants}
        templates = self._link_templates(request, full=not asked)
        shown = []
        for row in rows:
            body = dict(zip(stored, row, strict=False), **constants)
            uuid = str(row[-1])
            for name, pieces in templates:
                body[name] = orjson.Fragment(uuid.join(pieces))
            shown.append(body)
        if shown:
            self.complete(request, shown)
        return shown

    def _link_templates(self, request: ApiRequest, *, full: bool) -> list[tuple[str, list[str]]]:
        """Each list of links as JSON, cut where the UUID goes. A full node has ten links."""
        base = root(request)
        lists = {"links": self.links_of(base, _GAP)}
        for child, since in self.children.items() if full else ():
            if request.microversion >= since:
                lists[child] = links(base, f"{self.collection}/{_GAP}/{child}")
        return [(name, orjson.dumps(each).decode().split(_GAP)) for name, each in lists.items()]

    def _paging(self, request: ApiRequest) -> Paging:
        paging, [key] = PAGER.read(request), SORTING.read(request)
        if key.field != "id" and not (key.field in self.fields and scope.can_sort(self.model, key.field)):
            raise InvalidField("sort_key", f"A list cannot be sorted by {key.field[:64]!r}.")
        self._needs(request, key.field, "Sorting by")
        marker = checks.IDENTIFIER.clean("marker", paging.marker)
        return Paging(paging.limit, marker and str(marker), [key])

"""Neutron's resources all look alike on the wire. A `Kind` says how one differs from the rest."""

import uuid
from collections.abc import Mapping, Sequence
from types import ModuleType
from typing import Any, ClassVar, Generic, TypeVar

from cloudsite.core.http.schemas import UUID, object_of
from cloudsite.core.policy import Caller
from cloudsite.network import ranges
from cloudsite.network.models import Named, Resource
from cloudsite.network.store.addresses import AddressRequest

R = TypeVar("R", bound=Resource)
Body = dict[str, Any]

MAX_TEXT = 255
TEXT = {"type": "string", "maxLength": MAX_TEXT}
NAMING = {"name": TEXT, "description": TEXT}
OPTIONAL_TEXT = {**TEXT, "type": ["string", "null"]}
OPTIONAL_UUID = {**UUID, "type": ["string", "null"]}
FIXED_IP = {**object_of({"subnet_id": UUID, "ip_address": TEXT}), "minProperties": 1}

_SHARED_COLUMNS = ("id", "project_id", "description", "revision_number", "created_at", "updated_at")


def integer(minimum: int, maximum: int, *, null: bool = False) -> Body:
    """Clients send some numbers as text; `Kind.numbers` names those, to be converted before this check."""
    return {"type": ["integer", "null"] if null else "integer", "minimum": minimum, "maximum": maximum}


def array(items: Mapping[str, Any], most: int) -> Body:
    return {"type": "array", "items": items, "maxItems": most}


def pair(first: str, second: str) -> Body:
    return object_of({first: TEXT, second: TEXT}, first, second)


class Kind(Generic[R]):
    model: type[R]
    actions: ModuleType
    """The module with its `create`, `update` and `delete`."""
    name: ClassVar[str]
    columns: ClassVar[Mapping[str, str]]
    """Attributes that are a column each: shown as they are, and good for filtering and sorting."""
    constants: ClassVar[Mapping[str, Any]] = {}
    """Attributes of features that Cloudsite lacks. A request may repeat the one value that they have."""
    creatable: ClassVar[Mapping[str, Any]]
    required: ClassVar[Sequence[str]] = ()
    updatable: ClassVar[Mapping[str, Any]] = {}
    """A kind with none can be neither updated nor tagged."""
    numbers: ClassVar[Sequence[str]] = ()
    lists_default_group = False
    """Whether the project's `default` security group must exist before a list is read."""

    @property
    def plural(self) -> str:
        return f"{self.name}s"

    @property
    def path(self) -> str:
        return self.plural.replace("_", "-")

    def columns_for(self, caller: Caller) -> dict[str, str]:
        names = [*_SHARED_COLUMNS, *(["name"] if issubclass(self.model, Named) else [])]
        return same(*names) | {"tenant_id": "project_id"} | dict(self.columns)

    def present(self, caller: Caller, rows: Sequence[R]) -> list[Body]:
        columns = self.columns_for(caller).items()
        return [
            {name: getattr(row, column) for name, column in columns}
            | {**self.constants, "tags": getattr(row, "tags", [])}
            for row in rows
        ]

    def to_columns(self, body: Body) -> Any:
        return {self.columns.get(name, name): value for name, value in body.items()}

    def create(self, caller: Caller, project_id: str, body: Body) -> Any:
        return self.actions.create(caller, project_id, self.to_columns(body))

    def delete(self, caller: Caller, row: R) -> None:
        self.actions.delete(caller, row)


def address_request(item: Body, field: str = "fixed_ips") -> AddressRequest:
    return AddressRequest(
        subnet_id=uuid.UUID(item["subnet_id"]) if "subnet_id" in item else None,
        ip=ranges.canonical(item["ip_address"], field) if "ip_address" in item else None,
    )


def same(*names: str) -> dict[str, str]:
    return {name: name for name in names}

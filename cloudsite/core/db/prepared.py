"""Hot reads, written with the ORM and compiled once, and planned once for each connection.

Building, compiling and planning a queryset each cost more than running a simple one. Use it only where
`benchmarks/query_layer.py` shows a gain, and the plain ORM everywhere else.

    BY_UUID = Prepared(lambda: Server.objects.filter(uuid=Param("uuid", models.UUIDField())))
    server = BY_UUID.first(uuid=uuid)

The queryset may give models (without `select_related` or annotations), `values` or `values_list`.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from typing import Any, Generic, TypeVar

from django.db import connections, models, router
from django.db.models import QuerySet
from django.db.models.query import FlatValuesListIterable, ModelIterable, ValuesIterable
from psycopg2.extensions import AsIs

from cloudsite.core.db.statements import Reused

Row = TypeVar("Row")


class Param(models.Expression):
    """A value that is given each time the query runs."""

    def __init__(self, name: str, output_field: "models.Field[Any, Any]") -> None:
        super().__init__(output_field=output_field)
        self.name = name

    def as_sql(self, compiler: Any, connection: Any) -> tuple[str, Any]:
        return "%s", [self]


@dataclass(frozen=True)
class _Compiled:
    sql: str
    params: tuple[Any, ...]
    convert: Callable[[list[Any]], Iterable[Any]]
    shape: Callable[[str, Any], Any]


class Prepared(Generic[Row]):
    def __init__(self, build: Callable[[], QuerySet[Any, Row]]) -> None:
        self._build = build
        self._model: type[models.Model] | None = None
        self._by_vendor: dict[str, _Compiled] = {}

    def all(self, using: str | None = None, **values: Any) -> list[Row]:
        self._model = self._model or self._build().model
        alias = using or router.db_for_read(self._model)
        connection = connections[alias]
        compiled = self._by_vendor.get(connection.vendor)
        if compiled is None:
            compiled = self._by_vendor[connection.vendor] = _compile(self._build(), alias)
        params = [
            p.output_field.get_db_prep_value(values[p.name], connection) if isinstance(p, Param) else p
            for p in compiled.params
        ]
        with connection.cursor() as cursor:
            cursor.execute(compiled.sql, params)
            rows = cursor.fetchall()
        return [compiled.shape(alias, row) for row in compiled.convert(rows)]

    def first(self, using: str | None = None, **values: Any) -> Row | None:
        rows = self.all(using, **values)
        return rows[0] if rows else None


def _compile(rows: Any, alias: str) -> _Compiled:
    compiler = rows.query.get_compiler(alias)
    sql, params = compiler.as_sql()
    columns = [column for column, _, _ in compiler.select[: compiler.col_count]]
    if compiler.connection.vendor == "postgresql":
        sql, params = _reusable(sql, params, columns, compiler.connection)
    converters = compiler.get_converters(columns)
    convert = partial(compiler.apply_converters, converters=converters) if converters else iter
    return _Compiled(sql, tuple(params), convert, _shape(rows, columns))


def _reusable(sql: str, params: Any, columns: list[Any], connection: Any) -> tuple[Reused, list[Param]]:
    """Constants go into the text, where the planner can match them to a partial index."""
    mark = "\N{OBJECT REPLACEMENT CHARACTER}"
    filled = [
        AsIs(f"{mark}::{p.output_field.db_type(connection)}") if isinstance(p, Param) else p for p in params
    ]
    sql = connection.ops.compose_sql(sql, filled).replace("%", "%%").replace(mark, "%s")
    names = [f"c{number}" for number in range(len(columns))]
    results = (
        f"{name}::text" if isinstance(column.output_field, models.CharField) else name
        for name, column in zip(names, columns, strict=True)
    )
    wrapped = f"SELECT {', '.join(results)} FROM ({sql}) found ({', '.join(names)})"
    return Reused(wrapped), [p for p in params if isinstance(p, Param)]


def _shape(rows: Any, columns: list[Any]) -> Callable[[str, Any], Any]:
    if rows._iterable_class is ModelIterable:
        attributes = [column.target.attname for column in columns]
        return lambda alias, row: rows.model.from_db(alias, attributes, row)
    if rows._iterable_class is ValuesIterable:
        query = rows.query
        names = list(query.selected or (*query.values_select, *query.annotation_select))
        return lambda alias, row: dict(zip(names, row, strict=True))
    if rows._iterable_class is FlatValuesListIterable:
        return lambda alias, row: row[0]
    return lambda alias, row: tuple(row)

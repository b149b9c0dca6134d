"""Hot writes of one row, which skip the ORM's compiler. Anything else is for the ORM.

insert(Action(server_id=uuid, name="create"))
update(Server, {"uuid": uuid, "action_id": action}, task=None, updated_at=Now())
"""

from collections.abc import Mapping
from typing import Any, TypeVar

from django.db import connections, models, router
from django.db.models.sql import Query

from cloudsite.core.db.statements import Reused

Row = TypeVar("Row", bound=models.Model)


def insert(row: Row, using: str | None = None) -> Row:
    """As `row.save(force_insert=True)`, except that only the primary key is read back."""
    meta = row._meta
    statement = _Statement(type(row), using)
    fields = [f for f in meta.concrete_fields if not (f is meta.auto_field and row.pk is None)]
    columns = ", ".join(f'"{field.column}"' for field in fields)
    values = ", ".join(statement.value(field, field.pre_save(row, True)) for field in fields)
    sql = f'INSERT INTO "{meta.db_table}" ({columns}) VALUES ({values}) RETURNING "{meta.pk.column}"'
    with statement.connection.cursor() as cursor:
        cursor.execute(sql, statement.parameters)
        [(key,)] = cursor.fetchall()
    if row.pk is None:
        row.pk = key
    row._state.db, row._state.adding = statement.connection.alias, False
    return row


def update(
    model: type[models.Model], where: Mapping[str, Any], using: str | None = None, /, **changes: Any
) -> int:
    """As `filter(**where).update(**changes)`, where each condition is a field's being equal to a value."""
    statement = _Statement(model, using)
    assignments = ", ".join(statement.equation(name, value) for name, value in changes.items())
    conditions = " AND ".join(statement.condition(name, value) for name, value in where.items())
    sql = f'UPDATE "{model._meta.db_table}" SET {assignments} WHERE {conditions}'
    with statement.connection.cursor() as cursor:
        cursor.execute(Reused(sql), statement.parameters)
        return int(cursor.rowcount)


class _Statement:
    """Gives pieces of SQL, and collects their parameters in the order asked."""

    def __init__(self, model: type[models.Model], using: str | None) -> None:
        self._model = model
        self.connection = connections[using or router.db_for_write(model)]
        self.parameters: list[Any] = []

    def value(self, field: Any, value: Any) -> str:
        if not isinstance(value, models.Expression | models.F):
            self.parameters.append(field.get_db_prep_save(value, self.connection))
            return "%s"
        query = Query(self._model)
        resolved = value.resolve_expression(query, allow_joins=False, for_save=True)
        sql, parameters = query.get_compiler(connection=self.connection).compile(resolved)
        self.parameters += parameters
        return str(sql)

    def equation(self, name: str, value: Any) -> str:
        field = self._field(name)
        return f'"{field.column}" = {self.value(field, value)}'

    def condition(self, name: str, value: Any) -> str:
        return f'"{self._field(name).column}" IS NULL' if value is None else self.equation(name, value)

    def _field(self, name: str) -> Any:
        return self._model._meta.get_field(name)

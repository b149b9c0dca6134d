"""An UPDATE that skips the ORM's compiler, for the few paths where `benchmarks/query_layer.py` shows a gain.

update(Server, {"uuid": uuid, "action_id": action}, task=None, updated_at=Now())
"""

from collections.abc import Mapping
from typing import Any

from django.db import connections, models, router
from django.db.models.sql import Query

from cloudsite.core.db.statements import Reused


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

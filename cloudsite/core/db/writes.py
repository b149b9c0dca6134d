"""An UPDATE that skips the ORM's compiler, for the few paths where `benchmarks/query_layer.py` shows a gain.

update(Operation, {"id": number, "epoch": epoch}, database, step="watch", run_at=Now())
"""

from collections.abc import Mapping
from typing import Any

from django.db import connections, models, router
from django.db.models.sql import Query

from cloudsite.core.db.statements import Reused

_OPERATORS = {"": "=", "lt": "<", "lte": "<="}


def update(
    model: type[models.Model], where: Mapping[str, Any], using: str | None = None, /, **changes: Any
) -> int:
    """As `filter(**where).update(**changes)`, where each condition is plain equality, `__lt` or `__lte`."""
    connection, parameters = connections[using or router.db_for_write(model)], list[Any]()

    def equation(name: str, value: Any, *, tests: bool = False) -> str:
        name, _, lookup = name.partition("__")
        field: Any = model._meta.pk if name == "pk" else model._meta.get_field(name)
        if tests and value is None:
            return f'"{field.column}" IS NULL'
        if isinstance(value, models.Expression | models.F):
            query = Query(model)
            resolved = value.resolve_expression(query, allow_joins=False, for_save=True)
            sql, values = query.get_compiler(connection=connection).compile(resolved)
        else:
            sql, values = "%s", [field.get_db_prep_save(value, connection)]
        parameters.extend(values)
        return f'"{field.column}" {_OPERATORS[lookup]} {sql}'

    assignments = ", ".join(equation(name, value) for name, value in changes.items())
    conditions = " AND ".join(equation(name, value, tests=True) for name, value in where.items())
    with connection.cursor() as cursor:
        cursor.execute(
            Reused(f'UPDATE "{model._meta.db_table}" SET {assignments} WHERE {conditions}'), parameters
        )
        return int(cursor.rowcount)

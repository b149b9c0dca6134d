"""Fields for tables that are added beside a running release."""

from typing import Any, TypeVar

from django.db import models

Target = TypeVar("Target", bound=models.Model | None)


class CascadingKey(models.ForeignKey[Target, Target]):
    """A foreign key whose rows the database itself deletes with their target.

    Django cascades in Python, and the release before cannot cascade into a table that it does not know.
    The constraint is part of CREATE TABLE, so this field cannot be added to a table that exists.
    """

    def __init__(self, to: type[models.Model] | str, **options: Any) -> None:
        super().__init__(to, **{**options, "on_delete": models.DO_NOTHING, "db_constraint": False})

    def db_type_suffix(self, connection: Any) -> str:
        table, column = self.target_field.model._meta.db_table, self.target_field.column
        quote = connection.ops.quote_name
        return f"REFERENCES {quote(table)} ({quote(column)}) ON DELETE CASCADE"

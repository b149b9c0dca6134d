"""Migration operations that index a table in use without blocking its writers.

Put each alone in a migration with `atomic = False`. It can be interrupted and run again.
"""

from typing import Any

from django.db import migrations


def _build(statement: object, name: str, editor: Any) -> None:
    # An interrupted build leaves an invalid index behind.
    editor.execute(f"DROP INDEX CONCURRENTLY IF EXISTS {editor.quote_name(name)}")
    editor.execute(str(statement).replace("INDEX", "INDEX CONCURRENTLY", 1), params=None)


class AddIndexOnline(migrations.AddIndex):
    def database_forwards(self, app_label: str, schema_editor: Any, from_state: Any, to_state: Any) -> None:
        model = to_state.apps.get_model(app_label, self.model_name)
        if schema_editor.connection.vendor != "postgresql":
            super().database_forwards(app_label, schema_editor, from_state, to_state)
        elif self.allow_migrate_model(schema_editor.connection.alias, model):
            _build(self.index.create_sql(model, schema_editor), self.index.name, schema_editor)


class AddUniqueIndexOnline(migrations.AddConstraint):
    """For a `UniqueConstraint` with a condition or expressions, which PostgreSQL keeps as an index."""

    model_name: str
    constraint: Any

    def database_forwards(self, app_label: str, schema_editor: Any, from_state: Any, to_state: Any) -> None:
        model = to_state.apps.get_model(app_label, self.model_name)
        if schema_editor.connection.vendor != "postgresql":
            super().database_forwards(app_label, schema_editor, from_state, to_state)
        elif self.allow_migrate_model(schema_editor.connection.alias, model):
            _build(self.constraint.create_sql(model, schema_editor), self.constraint.name, schema_editor)

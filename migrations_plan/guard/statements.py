"""Judge the SQL that one migration emits, given the tables and columns that the release before uses.

Tables and columns that it does not know are new in this release, and nothing can be relying on them.
"""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence

Columns = Mapping[str, Mapping[str, str]]

DROP = (
    "drops something that the previous release uses. List it in migrations_plan/retirements.py, take it "
    "out of the model a release later with `SeparateDatabaseAndState`, and let `upgrade contract` drop it."
)
RENAME = "renames something that the previous release uses. Keep the old name with `db_column` or `db_table`."
TYPE = (
    "changes a column's type, which rewrites or locks the table. Add a new column, fill it with a "
    "`DataMigration`, and retire the old one."
)
NOT_NULL = (
    "leaves a NOT NULL column with no database default, so the previous release's INSERT fails. "
    "Use `null=True` or `db_default`."
)
INDEX = (
    "builds an index while blocking writes. Use `AddIndexOnline` or `AddUniqueIndexOnline` from "
    "cloudsite.core.db.indexes, in a migration of its own with `atomic = False`."
)
CONSTRAINT = (
    "checks every row while blocking writes. Check the value in the action (`IntegerField`, not "
    "`PositiveIntegerField`; `db_constraint=False`), or add the constraint NOT VALID."
)
CASCADE = (
    "adds a foreign key that the previous release cannot cascade through, so its DELETE fails. Use "
    "`CascadingKey` from cloudsite.core.db.fields, or `db_constraint=False` and clean up."
)
VOLATILE = (
    "has a default that differs by row, which rewrites the table. Use `null=True` and a `DataMigration`."
)
DATA = (
    "changes rows inside a schema migration, holding its locks meanwhile. Declare a `DataMigration`, "
    "which converts in chunks while the cloud serves."
)
REBUILD = (
    "makes SQLite rebuild a table from its model, which would lose a retired column. Until that is "
    "contracted, only add nullable columns with no default to this table."
)

_NAME = r'"?(\w+)"?'
_ACTION = re.compile(r", (?=(?:ADD|ALTER|DROP) )", re.IGNORECASE)


def _match(pattern: str, text: str) -> re.Match[str] | None:
    return re.match(pattern, text, re.IGNORECASE)


def _has(pattern: str, text: str) -> re.Match[str] | None:
    """Looks only at keywords, not inside quoted values."""
    return re.search(pattern, re.sub(r"'[^']*'", "''", text), re.IGNORECASE)


def objections(statements: Sequence[str], in_use: Columns) -> Iterator[tuple[str, str]]:
    """Yields the advice for each unsafe PostgreSQL statement, and that statement."""
    required: set[tuple[str, str]] = set()
    for statement in statements:
        for advice in _judge(statement, in_use, required):
            yield advice, statement


def rebuilds(statements: Sequence[str], tables: Collection[str]) -> Iterator[tuple[str, str]]:
    for statement in statements:
        if (found := _match(r'CREATE TABLE "new__(\w+)"', statement)) and found[1] in tables:
            yield REBUILD, found[0]


def _judge(statement: str, in_use: Columns, required: set[tuple[str, str]]) -> Iterator[str]:
    referred = _has(rf"REFERENCES {_NAME}", statement)
    if referred and referred[1] in in_use and not _has("ON DELETE (CASCADE|SET NULL)", statement):
        yield CASCADE
    if _match(r"(UPDATE|INSERT|DELETE|MERGE|TRUNCATE|WITH|COPY|DO)\b", statement):
        yield DATA
    elif found := _match(rf"DROP TABLE (?:IF EXISTS )?{_NAME}", statement):
        if found[1] in in_use:
            yield DROP
    elif found := _match(rf"CREATE (?:UNIQUE )?INDEX (CONCURRENTLY )?.*?\bON (?:ONLY )?{_NAME}", statement):
        if found[2] in in_use and not found[1]:
            yield INDEX
    elif (found := _match(rf"(?:SET .*; )?ALTER TABLE (?:IF EXISTS |ONLY )*{_NAME} (.*)", statement)) and (
        found[1] in in_use
    ):
        for action in _ACTION.split(found[2]):
            yield from _judge_alteration(found[1], action, in_use[found[1]], required)


def _judge_alteration(
    table: str, action: str, columns: Mapping[str, str], required: set[tuple[str, str]]
) -> Iterator[str]:
    if _match(r"RENAME TO ", action):
        yield RENAME
    elif found := _match(rf"(RENAME|DROP) (?!CONSTRAINT )(?:COLUMN )?(?:IF EXISTS )?{_NAME}", action):
        if found[2] in columns:
            yield RENAME if found[1].upper() == "RENAME" else DROP
    elif _match(r"ADD (CONSTRAINT|UNIQUE|PRIMARY|CHECK|FOREIGN|EXCLUDE)\b", action):
        if _has(r"\b(UNIQUE|PRIMARY KEY|EXCLUDE)\b", action):
            yield from [] if _has("USING INDEX", action) else [INDEX]
        elif not _has("NOT VALID", action):
            yield CONSTRAINT
    elif found := _match(rf"ADD (?:COLUMN )?(?:IF NOT EXISTS )?{_NAME} (.*)", action):
        yield from _judge_new_column(found[2])
        if _has("NOT NULL", found[2]):
            required.add((table, found[1]))
    elif found := _match(rf"ALTER (?:COLUMN )?{_NAME} (.*)", action):
        column, change = found[1], found[2]
        # Django adds a column with its `default=`, and then takes the default out of the database again.
        relied_on = (table, column) in required or column in columns
        if _match("SET NOT NULL", change) or (_match("DROP DEFAULT", change) and relied_on):
            yield NOT_NULL
        elif (new := _match(r"(?:SET DATA )?TYPE (\S+)", change)) and not _widens(
            columns.get(column), new[1]
        ):
            yield TYPE


def _judge_new_column(definition: str) -> Iterator[str]:
    if _has("NOT NULL", definition) and not _has(r"\bDEFAULT\b", definition):
        yield NOT_NULL
    if _has(r"\b(UNIQUE|PRIMARY KEY)\b", definition):
        yield INDEX
    if _has(r"\bCHECK \(", definition):
        yield CONSTRAINT
    if _has(r"RANDOM\w*\(|CLOCK_TIMESTAMP|\bGENERATED\b", definition):
        yield VOLATILE


def _widens(old: str | None, new: str) -> bool:
    """PostgreSQL lengthens a varchar without reading the table."""
    before, after = (_match(r"varchar\((\d+)\)", kind or "") for kind in (old, new))
    return before is not None and (new == "text" or (after is not None and int(after[1]) >= int(before[1])))

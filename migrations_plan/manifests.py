"""What each release relies on, committed as releases/<number>.json for the next one to be judged against."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path

from django.apps import apps
from django.db import connections

from cloudsite.core import microversions
from cloudsite.core.db import schema
from cloudsite.core.db.backends.postgresql.base import DatabaseWrapper
from cloudsite.core.db.router import CONTROL
from cloudsite.core.db.urls import connection_settings
from cloudsite.core.fleet.release import RELEASE
from cloudsite.core.operations.workflow import kinds

DIRECTORY = Path(__file__).parent / "releases"


@dataclass(frozen=True)
class Manifest:
    release: int
    commit: str | None
    """Filled in when work on the next release begins: a commit cannot hold its own name."""
    migrations: list[str]
    columns: dict[str, dict[str, str]]
    """Each table's columns in use, with their PostgreSQL types."""
    kinds: dict[str, list[str]]
    """Each kind of work, with its steps."""
    api_maxima: dict[str, str]

    def text(self) -> str:
        """One line to a table or a kind, so that a change shows as a small diff."""
        sections = []
        for name, value in asdict(self).items():
            if name in ("columns", "kinds"):
                lines = ",\n".join(f"    {json.dumps(k)}: {json.dumps(v)}" for k, v in value.items())
                sections.append(f'  "{name}": {{\n{lines}\n  }}')
            else:
                sections.append(f'  "{name}": {json.dumps(value)}')
        return "{\n" + ",\n".join(sections) + "\n}\n"


def path(release: int) -> Path:
    return DIRECTORY / f"{release}.json"


def load(release: int) -> Manifest:
    return Manifest(**json.loads(path(release).read_text()))


def of_this_code() -> Manifest:
    """Needs no database."""
    settings = connections.configure_settings({CONTROL: connection_settings("postgresql:///any")})
    postgresql = DatabaseWrapper(settings[CONTROL])
    tables = sorted((model._meta for model in apps.get_models(include_auto_created=True)), key=str)
    return Manifest(
        release=RELEASE,
        commit=None,
        migrations=sorted(schema.every_migration()),
        columns={
            table.db_table: {str(f.column): str(f.db_type(postgresql)) for f in table.concrete_fields}
            for table in tables
        },
        kinds={kind: list(kinds[kind].steps) for kind in sorted(kinds)},
        api_maxima={name: str(each.newest) for name, each in sorted(microversions.declared.items())},
    )

"""The folder that holds a local cloud, and every file in it."""

import contextlib
import hmac
import json
import os
import secrets
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import quote

from cloudsite.local.errors import LocalError
from cloudsite.local.postgres import Cluster
from cloudsite.local.processes import try_lock

DEFAULT_FOLDER = ".cloudsite"
CONTROL = "control"
POSTGRES_DATABASE = "cloudsite"
DEVSTACK = "devstack"
REAL_HOST = "real host"


def _password() -> str:
    return secrets.token_hex(12)


@dataclass(frozen=True)
class Cloud:
    """What a folder remembers from one start to the next."""

    postgres: bool = False
    cells: int = 2
    hosts: int = 2
    secret_key: str = field(default_factory=lambda: secrets.token_urlsafe(48), repr=False)
    admin_password: str = field(default_factory=_password, repr=False)
    member_password: str = field(default_factory=_password, repr=False)
    seeded: list[str] = field(default_factory=list)
    """What has been created once, and so is not brought back if somebody deletes it."""
    cells_per_server: int = 1

    @property
    def devstack(self) -> bool:
        """Whether `up --devstack` was ever given."""
        return DEVSTACK in self.seeded

    @property
    def alt_password(self) -> str:
        """That of DevStack's second member. It is derived, so a folder of any release has one."""
        return hmac.new(self.secret_key.encode(), b"alt_demo's password", "sha256").hexdigest()[:24]

    @property
    def cell_names(self) -> list[str]:
        return [f"cell{number}" for number in range(1, self.cells + 1)]

    @property
    def database_names(self) -> list[str]:
        return [CONTROL, "cell0", *self.cell_names]

    def server_of(self, database: str) -> str:
        """The part that holds it. That has the database's own name, unless cells share it."""
        if self.cells_per_server == 1 or database not in self.cell_names:
            return database
        return f"cells{self.cell_names.index(database) // self.cells_per_server + 1}"

    def name_on_server(self, database: str) -> str:
        return POSTGRES_DATABASE if self.server_of(database) == database else database


class Folder:
    def __init__(self, path: str | Path) -> None:
        self.path = Path(path).expanduser().resolve()
        self.clouds_yaml = self.path / "clouds.yaml"
        self.control_socket = self.path / "control.sock"
        self.logs = self.path / "logs"
        self.openrc = self.path / "openrc"
        self.redis = self.path / "redis"
        self.state = self.path / "state"
        self.tempest_conf = self.path / "tempest.conf"
        self.volumes = self.path / "volumes"
        self._cloud_file = self.path / "cloud.json"
        self._settings_file = self.path / "settings.json"

    @contextlib.contextmanager
    def claim(self) -> Iterator[None]:
        """Create the folder if it is new, and keep any other `up` out of it."""
        try:
            _make_passable(self.path)
            lock = (self.path / "up.lock").open("w")
        except OSError as error:
            raise LocalError(
                f"Cannot use the folder {self.path}: {error.strerror}. Choose another with --dir."
            ) from error
        with lock:
            if not try_lock(lock):
                raise LocalError(
                    f"The folder {self.path} is in use by a running cloud. "
                    "Stop that cloud, or choose another folder with --dir."
                )
            self.logs.mkdir(exist_ok=True)
            self.state.mkdir(exist_ok=True)
            yield

    def cluster(self, name: str) -> Cluster:
        _make_passable(self.path / "postgres")
        return Cluster(self.path / "postgres" / name)

    def sqlite_file(self, name: str) -> Path:
        return self.path / "sqlite" / f"{name}.sqlite3"

    def database_url(self, cloud: Cloud, name: str) -> str:
        if cloud.postgres:
            return self.cluster(cloud.server_of(name)).url(cloud.name_on_server(name))
        return f"sqlite:///{quote(str(self.sqlite_file(name)))}"

    def read_cloud(self) -> Cloud | None:
        stored = _read_json(self._cloud_file)
        try:
            return Cloud(**stored) if stored else None
        except TypeError as error:
            raise LocalError(
                f"{self._cloud_file} is not Cloudsite's. Choose another folder with --dir."
            ) from error

    def write_cloud(self, cloud: Cloud) -> None:
        stored = asdict(cloud)
        if cloud.cells_per_server == 1:
            del stored["cells_per_server"]  # Release 2, which a rollback runs, refuses a field that it lacks.
        write_private(self._cloud_file, json.dumps(stored, indent=2))

    def update_settings(self, changes: Mapping[str, str], defaults: Mapping[str, str] | None = None) -> None:
        """Change the settings that `up` owns, and keep those that the operator has added."""
        settings = {**(defaults or {}), **_read_json(self._settings_file), **changes}
        write_private(self._settings_file, json.dumps(settings, indent=2))


def _make_passable(directory: Path) -> None:
    """Others may pass through but not look: under root, PostgreSQL runs as another user."""
    if not directory.is_dir():
        directory.mkdir(parents=True)
        directory.chmod(0o711)


def _read_json(path: Path) -> dict[str, Any]:
    try:
        content = json.loads(path.read_bytes())
    except FileNotFoundError:
        return {}
    except ValueError as error:
        raise LocalError(f"{path} is not valid JSON: {error}. Correct it.") from error
    if not isinstance(content, dict):
        raise LocalError(f"{path} must hold a JSON object. Correct it.")
    return content


def write_private(path: Path, text: str) -> None:
    """Replace a file at one stroke, with one that only its owner can read."""
    draft = path.with_name(f"{path.name}.new")
    draft.touch(mode=0o600)
    with draft.open("w") as file:
        print(text.rstrip(), file=file, flush=True)
        os.fsync(file)
    draft.replace(path)

"""A private Redis on a loopback port. It saves nothing: sweepers find the work whose messages are lost."""

import secrets
import shutil
import socket
from pathlib import Path

from cloudsite.local.errors import LocalError
from cloudsite.local.ports import LOOPBACK, free_port
from cloudsite.local.processes import Process, Program


def binary() -> str:
    if found := shutil.which("redis-server") or shutil.which("valkey-server"):
        return found
    raise LocalError(
        "Redis is not installed. Install it (on Debian: apt-get install redis-server), "
        "or put redis-server on PATH."
    )


class RedisServer(Program):
    """Its URL stays the same from one start to the next."""

    def __init__(self, directory: Path) -> None:
        self.directory = directory.absolute()
        self.port = 0
        self._password = secrets.token_hex(24)

    def url(self, database: int = 0) -> str:
        return f"redis://:{self._password}@{LOOPBACK}:{self.port}/{database}"

    def _launch(self) -> Process:
        program = binary()
        self.directory.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.port = self.port or free_port()
        # The password is in a file because any user can read a command line.
        config = self.directory / "redis.conf"
        config.touch(mode=0o600)
        config.write_text(f'bind {LOOPBACK}\nport {self.port}\nrequirepass {self._password}\nsave ""\n')
        process = Process([program, config], log=self.directory / "server.log", cwd=self.directory)
        process.wait_until(self._ready, "Redis")
        return process

    def _ready(self) -> bool:
        try:
            with socket.create_connection((LOOPBACK, self.port), timeout=1) as connection:
                connection.sendall(f"AUTH {self._password}\r\n".encode())
                return connection.recv(16).startswith(b"+OK")
        except OSError:
            return False

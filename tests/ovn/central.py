"""OVN's central part: its two databases and ovn-northd, on Unix sockets. It needs neither root nor pytest."""

import json
import shutil
import socket
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

from cloudsite.local.ports import free_port
from cloudsite.local.processes import Process, Program

ENVIRONMENT = {"PATH": "/usr/sbin:/usr/bin:/sbin:/bin"}
LOGGING = ("-vsyslog:off", "-vconsole:info")


def run(*command, env=ENVIRONMENT):
    """What a command that must succeed printed."""
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, env=env, timeout=120)
    assert done.returncode == 0, f"{command} failed: {done.stderr}"
    return done.stdout.strip()


class Database(Program):
    """An ovsdb-server. It can `stop`, `kill`, `start`, `freeze` and `thaw`, and keeps its rows."""

    def __init__(self, folder, name):
        self.connection = f"unix:{folder}/{name}.sock"
        self.file = folder / f"{name}.db"
        self.schema = Path(f"/usr/share/ovn/ovn-{name}.ovsschema")
        self.key = folder / "key.pem"
        self.certificate = folder / "certificate.pem"
        self._options = [f"--remote=p{self.connection}", f"--unixctl={folder}/{name}.ctl", *LOGGING]

    def wipe(self):
        """Lose the file, and start again with an empty one."""
        self.kill()
        self.file.unlink()
        self.start()

    @contextmanager
    def outage(self, how):
        """With the server "stopped" or "frozen". Afterwards it is back in service."""
        begin, end = {"stopped": (self.kill, self.start), "frozen": (self.freeze, self.thaw)}[how]
        begin()
        try:
            yield
        finally:
            end()

    def listen(self, protocol):
        """Restart with a "tcp" or "ssl" port on loopback too, and return its connection string.

        For TLS, both ends use `key` and `certificate`, which is its own authority.
        """
        if protocol == "ssl":
            self._make_certificate()
            self._options += ["-p", self.key, "-c", self.certificate, "-C", self.certificate]
        port = free_port()
        self._options.append(f"--remote=p{protocol}:{port}:127.0.0.1")
        self.stop()
        self.start()
        return f"{protocol}:127.0.0.1:{port}"

    def transact(self, *operations):
        """The results of OVSDB operations (RFC 7047), made in one transaction."""
        request = json.dumps([json.loads(self.schema.read_text())["name"], *operations])
        results = json.loads(run("ovsdb-client", "transact", self.connection, request))
        assert not any("error" in (result or {}) for result in results), results
        return results

    def rows(self, table):
        """A table's rows as dicts. A set is a list, unless it has exactly one member."""
        (result,) = self.transact({"op": "select", "table": table, "where": []})
        return [{column: _plain(value) for column, value in row.items()} for row in result["rows"]]

    def _launch(self):
        if not self.file.exists():
            run("ovsdb-tool", "create", self.file, self.schema)
        command = ["ovsdb-server", self.file, *self._options]
        process = Process(command, log=self.file.with_suffix(".log"), env=ENVIRONMENT)
        process.wait_until(self._listens, self.file.name)
        return process

    def _listens(self):
        with socket.socket(socket.AF_UNIX) as probe:
            return probe.connect_ex(self.connection.removeprefix("unix:")) == 0

    def _make_certificate(self):
        if not self.key.exists():
            request = ("openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=ovn")
            run(*request, "-keyout", self.key, "-out", self.certificate)


class Northd(Program):
    def __init__(self, central):
        self._central = central

    def _launch(self):
        central = self._central
        command = ["ovn-northd", f"--ovnnb-db={central.nb}", f"--ovnsb-db={central.sb}", *LOGGING]
        command.append(f"--unixctl={central.folder}/northd.ctl")
        return Process(command, log=central.folder / "northd.log", env=ENVIRONMENT)


class Central:
    """Use it in a `with` block. `nb` and `sb` are the connection strings of `north` and `south`."""

    def __init__(self):
        # Not under pytest's folder, whose path may be too long for a socket.
        self.folder = Path(tempfile.mkdtemp(prefix="cloudsite-ovn-", dir="/tmp"))
        self.north = Database(self.folder, "nb")
        self.south = Database(self.folder, "sb")
        self.northd = Northd(self)
        self.nb = self.north.connection
        self.sb = self.south.connection
        self.variables = {"CLOUDSITE_OVN_NB_CONNECTION": self.nb, "CLOUDSITE_OVN_SB_CONNECTION": self.sb}

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *error):
        self.stop()

    def start(self):
        """Start, or thaw, whatever is not running."""
        for program in (self.north, self.south, self.northd):
            program.start().thaw()

    def stop(self):
        for program in (self.northd, self.south, self.north):
            program.kill()
        shutil.rmtree(self.folder)

    def empty(self):
        """Delete all that a cloud writes to the northbound database, and keep its clients connected."""
        tables = json.loads(self.north.schema.read_text())["tables"]
        roots = [name for name, table in tables.items() if table.get("isRoot") and name != "NB_Global"]
        self.north.transact(*({"op": "delete", "table": name, "where": []} for name in roots))

    def nbctl(self, *arguments):
        return run("ovn-nbctl", f"--db={self.nb}", "--timeout=60", *arguments)

    def sbctl(self, *arguments):
        return run("ovn-sbctl", f"--db={self.sb}", "--timeout=60", *arguments)

    def trace(self, *arguments):
        return run("ovn-trace", f"--db={self.sb}", f"--unixctl={self.folder}/trace.ctl", *arguments)


def _plain(value):
    match value:
        case ["set", members]:
            return [_plain(member) for member in members]
        case ["map", pairs]:
            return {_plain(key): _plain(member) for key, member in pairs}
        case ["uuid", text]:
            return text
    return value

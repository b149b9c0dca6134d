"""A connection to one OVSDB database, with a cached copy of some of its columns. No call waits unbounded.

A thread of `ovsdbapp`'s keeps the copy, reconnects, and finds a cluster's leader.
"""

import re
import ssl
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from ovs import stream
from ovs.db import idl
from ovsdbapp import exceptions
from ovsdbapp.backend.ovs_idl import connection, transaction

from cloudsite.core.db import outside_transaction
from cloudsite.core.operations.workflow import confirm_lease
from cloudsite.network.drivers.ovn.errors import Outdated, Refused, Unreachable

Operation = dict[str, Any]
"""One operation of a transaction, as RFC 7047 has it."""

PROBE_SECONDS = 10
"""A server that is silent this long is asked for an echo. After as long again, the next one is tried."""


@dataclass(frozen=True)
class Remote:
    addresses: str
    timeout: float
    private_key: str = ""
    certificate: str = ""
    ca_certificate: str = ""


class Database(connection.OvsdbIdl):
    """A subclass follows the copy in `reloaded` and `changed`, which run in the connection's thread."""

    def __init__(
        self, name: str, tables: Mapping[str, Mapping[str, str]], remote: Remote, *, leader_only: bool
    ) -> None:
        self.name, self._timeout = name, remote.timeout
        self._loaded = threading.Event()
        self._is_first_call = True
        addresses = _checked_addresses(remote)
        super().__init__(addresses, _schema(name, tables), PROBE_SECONDS * 1000, leader_only)
        self._connection = connection.Connection(self, remote.timeout)

    def connect(self) -> None:
        """Start the thread, and return at once."""
        self._connection.start()

    @property
    def is_loaded(self) -> bool:
        return self._loaded.is_set()

    def reloaded(self) -> None:
        """The copy is complete after connecting, and anything in it may have changed."""

    def changed(self, table: str, row: Any, before: Any, *, deleted: bool) -> None:
        """`before` has the old values of the columns that an update changed, and is otherwise None."""

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Hold the copy still. Only the first call waits for a connection: `reloaded` tells of later ones."""
        outside_transaction("A call to OVN")
        is_first, self._is_first_call = self._is_first_call, False
        if not self._loaded.wait(self._timeout if is_first else 0):
            raise Unreachable(f"There is no connection to {self.name}.")
        if not self._connection.lock.acquire(timeout=self._timeout):
            raise Unreachable(f"{self.name} does not answer.")
        try:
            if not self._loaded.is_set():
                raise Unreachable(f"The connection to {self.name} was lost.")
            yield
        finally:
            self._connection.lock.release()

    def transact(self, operations: Sequence[Operation]) -> None:
        """When it returns, the copy is no older than the transaction: a server sends changes first."""
        outside_transaction("A call to OVN")
        confirm_lease()
        try:
            status, error = _Transaction(self._connection, operations).commit()
        except exceptions.TimeoutException:
            raise Unreachable(f"{self.name} did not answer in {self._timeout:g} s.") from None
        if status == idl.Transaction.TRY_AGAIN:
            raise Outdated
        if status != idl.Transaction.SUCCESS:
            raise Refused(f"{self.name} refused it: {error}")

    def disconnect(self) -> None:
        self._connection.is_running = False
        self._connection.txns.alert_notify()

    # What the library calls.

    def has_ever_connected(self) -> bool:
        return True  # Or `Connection.start` would connect in the caller's thread, and give up for good.

    def restart_fsm(self) -> None:
        self._loaded.clear()
        super().restart_fsm()

    def run(self) -> bool:
        changed: bool = super().run()
        if self.state != self.IDL_S_MONITORING or not self._session.is_connected():
            self._loaded.clear()
        elif not self._loaded.is_set():
            self.reloaded()
            self._loaded.set()
        return changed

    def notify(self, event: str, row: Any, updates: Any = None) -> None:
        if self._loaded.is_set():
            self.changed(row._table.name, row, updates, deleted=event == idl.ROW_DELETE)

    def cooperative_yield(self) -> None:
        """Threads need none, and it would give up the interpreter at every row."""


class _Transaction(transaction.Transaction):
    """Sends operations as they are, once. The stock one would repeat them after a failed `wait`."""

    def __init__(self, link: connection.Connection, operations: Sequence[Operation]) -> None:
        super().__init__(None, link, check_error=True)
        self._operations = operations

    def do_commit(self) -> tuple[str, str]:
        pending = idl.Transaction(self.ovsdb_connection.idl)
        for operation in self._operations:
            pending.add_op(operation)
        return pending.commit_block(), pending.get_error()


def _schema(name: str, tables: Mapping[str, Mapping[str, str]]) -> idl.SchemaHelper:
    """Only the columns that we use. The library's way to fetch the server's schema can block for ever."""
    described = {
        table: {"columns": {column: {"type": _type(short)} for column, short in columns.items()}}
        for table, columns in tables.items()
    }
    helper = idl.SchemaHelper(schema_json={"name": name, "tables": described})
    helper.register_all()
    return helper


def _type(short: str) -> dict[str, Any]:
    if short == "map":
        return {"key": "string", "value": "string", "min": 0, "max": "unlimited"}
    sizes: dict[str, dict[str, Any]] = {"?": {"min": 0, "max": 1}, "*": {"min": 0, "max": "unlimited"}}
    return {"key": short.rstrip("?*"), **sizes.get(short[-1], {})}


def _checked_addresses(remote: Remote) -> str:
    addresses = [address.strip() for address in remote.addresses.split(",")]
    for address in addresses:
        if not re.fullmatch(r"unix:.+|(tcp|ssl):.+:\d{1,5}", address):
            raise Unreachable(f"{address!r} is not unix:PATH, tcp:HOST:PORT or ssl:HOST:PORT.")
    if any(address.startswith("ssl:") for address in addresses):
        try:
            # The library would meet a bad file in its own thread, again and again.
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
            context.load_verify_locations(remote.ca_certificate)
            context.load_cert_chain(remote.certificate, remote.private_key)
        except OSError as error:
            raise Unreachable(
                "An ssl: address needs CLOUDSITE_OVN_PRIVATE_KEY, CLOUDSITE_OVN_CERTIFICATE and "
                f"CLOUDSITE_OVN_CA_CERTIFICATE to name PEM files: {error}"
            ) from None
        stream.Stream.ssl_set_private_key_file(remote.private_key)
        stream.Stream.ssl_set_certificate_file(remote.certificate)
        stream.Stream.ssl_set_ca_cert_file(remote.ca_certificate)
    return ",".join(addresses)

"""Find the primary among the servers that a URL names.

libpq would try them in turn, but it waits on a silent one until the call's deadline, and so never reaches
the next. Here each gets a share of the time, and the process remembers which one was the primary.
"""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

import psycopg2

from cloudsite.core.db import deadlines
from cloudsite.core.db.urls import servers_in
from cloudsite.core.options import Option

C = TypeVar("C")

_Address = tuple[str, str]
_primaries: dict[tuple[_Address, ...], _Address] = {}


@dataclass(frozen=True)
class Server:
    address: _Address
    among: tuple[_Address, ...]

    def is_replaced(self) -> bool:
        """Whether any thread has since found the primary elsewhere."""
        return _primaries.get(self.among, self.address) != self.address


def connect(
    params: dict[str, Any], open_one: Callable[[dict[str, Any]], C], usual_limit: Option[float]
) -> tuple[C, Server]:
    addresses = tuple(servers_in(params.get("host"), params.get("port")))
    if len(addresses) == 1:
        return open_one(params), Server(addresses[0], addresses)
    # Under `patience` a call may have no limit, and a silent server must still be passed over.
    ends_at = min(deadlines.end_of_call(usual_limit), time.monotonic() + usual_limit.value)
    most = float(params.get("connect_timeout", 0)) or math.inf
    failures: dict[str, psycopg2.OperationalError] = {}
    for address in sorted(addresses, key=lambda address: address != _primaries.get(addresses)):
        host, port = address
        share = (ends_at - time.monotonic()) / (len(addresses) - len(failures))
        try:
            with deadlines.deadline(min(share, most)):
                connection = open_one({**params, "host": host, "port": port})
        except psycopg2.OperationalError as error:
            failures[f"{host}:{port or 5432}"] = error
        else:
            _primaries[addresses] = address
            return connection, Server(address, addresses)
    first = next(iter(failures.values()))  # If the primary is silent, that is the news, and not its standby.
    raise type(first)("\n".join(f"{server}: {error}" for server, error in failures.items()))

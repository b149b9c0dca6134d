"""How far a chassis has caught up with the northbound database, by the counter that `--wait=hv` uses.

It is asked seldom, so each call has a connection of its own, and a worker keeps no copy for it.
"""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass

from cloudsite.network.drivers.ovn.ovsdb import Database, Remote


@dataclass(frozen=True, slots=True)
class Reached:
    """The counter as northd has copied it to the southbound database, and as one chassis has reported it."""

    database: int
    chassis: int


def advance(north: Remote) -> int:
    """Raise the counter. A chassis that reports the result has installed all that was written before."""
    with _opened("OVN_Northbound", {"NB_Global": {"nb_cfg": "integer"}}, north) as database:
        database.transact(
            [{"op": "mutate", "table": "NB_Global", "where": [], "mutations": [["nb_cfg", "+=", 1]]}]
        )
        with database.reading():
            return max((int(row.nb_cfg) for row in database.tables["NB_Global"].rows.values()), default=1)


def reached(south: Remote, chassis: str) -> Reached:
    tables = {"SB_Global": {"nb_cfg": "integer"}, "Chassis_Private": {"name": "string", "nb_cfg": "integer"}}
    with _opened("OVN_Southbound", tables, south) as database, database.reading():
        rows = database.tables["Chassis_Private"].rows.values()
        return Reached(
            database=max((int(row.nb_cfg) for row in database.tables["SB_Global"].rows.values()), default=0),
            chassis=next((int(row.nb_cfg) for row in rows if row.name == chassis), 0),
        )


@contextmanager
def _opened(name: str, tables: Mapping[str, Mapping[str, str]], remote: Remote) -> Iterator[Database]:
    database = Database(name, tables, remote, leader_only=False)
    database.connect()
    try:
        with database.reading():
            pass  # It has connected.
        yield database
    finally:
        database.disconnect()

"""Works out the OVSDB operations that turn some resources' rows in the cached copy into those wanted."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any
from uuid import UUID

from cloudsite.network.drivers.ovn import marks
from cloudsite.network.drivers.ovn.northbound import Northbound
from cloudsite.network.drivers.ovn.ovsdb import Operation
from cloudsite.network.drivers.ovn.resources import Owner
from cloudsite.network.drivers.ovn.rows import COLUMNS, MEMBERS, ROOTS, Key, Row

_EMPTY = {"string": "", "integer": 0}


class Plan:
    def __init__(self, north: Northbound, wanted: Mapping[Owner, Sequence[Row]], *, may_delete: bool) -> None:
        """A resource that has gone is wanted with no rows."""
        self.operations: list[Operation] = []
        self.differing: set[Owner] = set()
        self.deletes = False
        self.withheld: set[Owner] = set()
        """Those with a row that should be deleted, and may not be."""
        self.lacking: set[Owner] = set()
        """Other resources, whose rows these refer to and OVN lacks. Plan again with them."""
        self._north = north
        self._uuids: dict[Key, UUID] = {}
        self._rows = {self._uuid(row.key): row for rows in wanted.values() for row in rows}
        self._mutations: defaultdict[tuple[str, UUID, str, str], list[UUID]] = defaultdict(list)
        with north.reading():
            for uuid, row in self._rows.items():
                self._set_columns(uuid, row)
                self._set_parents(uuid, row.key.table, row.key.owner, row.member_of)
            for owner in wanted:
                for uuid in north.by_owner.get(owner, set()).difference(self._rows):
                    if may_delete:
                        self._delete(uuid, owner)
                        self.deletes = True
                    else:
                        self.withheld.add(owner)
        for (table, parent, column, how), members in self._mutations.items():
            mutation = [column, how, _encode(frozenset(members))]
            self.operations.append({"op": "mutate", **_row_at(table, parent), "mutations": [mutation]})

    def _uuid(self, key: Key) -> UUID:
        if key not in self._uuids:
            self._uuids[key] = marks.uuid_of(key, self._north.cloud_id)
        return self._uuids[key]

    def _refer_to(self, key: Key) -> UUID:
        uuid = self._uuid(key)
        if uuid not in self._rows and uuid not in self._north.ours:
            self.lacking.add(key.owner)
        return uuid

    def _set_columns(self, uuid: UUID, row: Row) -> None:
        table, owner, _ = row.key
        if unknown := row.columns.keys() - COLUMNS[table].keys():
            raise TypeError(f"Add {sorted(unknown)} to the columns of {table}.")
        values = {name: self._value(type, row.columns.get(name)) for name, type in COLUMNS[table].items()}
        values["external_ids"] = marks.external_ids(owner, self._north.cloud_id)
        if (present := self._north.tables[table].rows.get(uuid)) is None:
            operation = {"op": "insert", "table": table, "uuid": str(uuid)}
        else:
            operation = {"op": "update", **_row_at(table, uuid)}
            values = {name: value for name, value in values.items() if value != _read(present, name)}
        if values:
            self.operations.append({**operation, "row": {name: _encode(v) for name, v in values.items()}})
            self.differing.add(owner)

    def _value(self, type: str, given: Any) -> Any:
        if type == "map":
            return dict(given or {})
        if type in _EMPTY:
            return _EMPTY[type] if given is None else given
        items = [] if given is None else [given] if type.endswith("?") else given
        return frozenset(self._refer_to(item) if isinstance(item, Key) else item for item in items)

    def _set_parents(self, uuid: UUID, table: str, owner: Owner, parents: Sequence[Key]) -> None:
        wanted = {self._refer_to(key): key.table for key in parents}
        present = {each: self._north.ours[each].table for each in self._north.member_of.get(uuid, ())}
        for how, these, others in (("insert", wanted, present), ("delete", present, wanted)):
            for parent in these.keys() - others.keys():
                self._mutations[these[parent], parent, MEMBERS[these[parent]][table], how].append(uuid)
                self.differing.add(owner)

    def _delete(self, uuid: UUID, owner: Owner) -> None:
        table = self._north.ours[uuid].table
        if table in ROOTS:
            self.operations.append({"op": "delete", **_row_at(table, uuid)})
            self.differing.add(owner)
        else:
            self._set_parents(uuid, table, owner, ())


def _row_at(table: str, uuid: UUID) -> Operation:
    return {"table": table, "where": [["_uuid", "==", _encode(uuid)]]}


def _read(row: Any, column: str) -> Any:
    value = getattr(row, column)
    return frozenset(value) if isinstance(value, list) else value


def _encode(value: Any) -> Any:
    if isinstance(value, dict):
        return ["map", list(value.items())]
    if isinstance(value, frozenset):
        return ["set", [_encode(item) for item in value]]
    return ["uuid", str(value)] if isinstance(value, UUID) else value

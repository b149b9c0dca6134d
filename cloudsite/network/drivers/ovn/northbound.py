"""A worker's copy of the northbound database: which rows are ours, which have changed, and the fence.

`workflows.sync` says how these are used.
"""

import secrets
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from itertools import takewhile
from typing import Any, NamedTuple
from uuid import UUID

from cloudsite.network.drivers.ovn import marks
from cloudsite.network.drivers.ovn.ovsdb import Database, Operation, Remote
from cloudsite.network.drivers.ovn.resources import Kind, Owner
from cloudsite.network.drivers.ovn.rows import COLUMNS, MEMBERS, SWITCH_PORT, Key

MAX_SUSPECTS = 100_000
"""A worker that seldom has the work would gather them for ever. Beyond this it compares everything."""

_FENCE = "Address_Set"
"""An empty one does nothing, and its name is unique, so two workers cannot both make it."""
_TABLES = {
    table: {**columns, "external_ids": "map", **dict.fromkeys(MEMBERS.get(table, {}).values(), "uuid*")}
    for table, columns in COLUMNS.items()
}
_TABLES[SWITCH_PORT]["up"] = "boolean?"
_TABLES[_FENCE] = {"name": "string", "external_ids": "map"}

Token = Mapping[str, str] | None
"""The `external_ids` of the fence's row, or None if there is no such row."""


class Held(NamedTuple):
    """A row of ours in the copy."""

    table: str
    owner: Owner


class Northbound(Database):
    """Read its attributes only inside `reading()`. `on_news` is called when a round should not wait."""

    def __init__(self, remote: Remote, cloud_id: UUID, on_news: Callable[[], None]) -> None:
        self.cloud_id = cloud_id
        self.ours: dict[UUID, Held] = {}
        self.by_owner: defaultdict[Owner, set[UUID]] = defaultdict(set)
        self.member_of: defaultdict[UUID, set[UUID]] = defaultdict(set)
        """For any row, those of ours that list it."""
        self.suspects: set[Owner] = set()
        """Those whose rows have changed since they were last compared, whoever changed them."""
        self.flipped: set[UUID] = set()
        """The ports that have gone up or down."""
        self.suspects_all = True
        self._virtual_parents: dict[UUID, list[str]] = {}
        self._fence_name = f"cloudsite_{cloud_id.hex}_fence"
        self._on_news = on_news
        super().__init__("OVN_Northbound", _TABLES, remote, leader_only=True)
        self.cond_change(_FENCE, [["name", "==", self._fence_name]])
        self.connect()

    def token(self) -> Token:
        with self.reading():
            return next((row.external_ids for row in self.tables[_FENCE].rows.values()), None)

    def verify(self, token: Token) -> None:
        """Raise `Outdated` unless the fence still holds `token`."""
        self.transact([self._expect(token)])

    def write(self, token: Token, operations: Sequence[Operation]) -> None:
        """Commit them and replace the token, or raise `Outdated` if the fence no longer holds it."""
        fresh = {marks.CLOUD: str(self.cloud_id), "cloudsite:token": secrets.token_hex(16)}
        row = {"name": self._fence_name, "external_ids": ["map", list(fresh.items())]}
        how = {"op": "insert"} if token is None else {"op": "update", "where": self._fence()}
        self.transact([self._expect(token), {**how, "table": _FENCE, "row": row}, *operations])

    def ports_up(self, port_ids: Iterable[UUID]) -> dict[UUID, bool]:
        with self.reading():
            keys = {id: Key(SWITCH_PORT, Owner(Kind.PORT, id)) for id in port_ids}
            ports = self.tables[SWITCH_PORT].rows
            rows = {id: ports.get(marks.uuid_of(key, self.cloud_id)) for id, key in keys.items()}
            return {id: bool(row) and row.up == [True] and row.enabled != [False] for id, row in rows.items()}

    def virtual_ports_of(self, owners: Collection[Owner]) -> set[Owner]:
        """The ports whose address these ports share. Our database forgets that when one stops sharing it."""
        names = {str(id) for kind, id in owners if kind is Kind.PORT}
        with self.reading():
            virtual = self._virtual_parents.items()
            return {self.ours[uuid].owner for uuid, parents in virtual if not names.isdisjoint(parents)}

    def _fence(self) -> list[list[str]]:
        return [["name", "==", self._fence_name]]

    def _expect(self, token: Token) -> Operation:
        rows = [] if token is None else [{"external_ids": ["map", list(token.items())]}]
        condition = {"where": self._fence(), "columns": ["external_ids"], "until": "==", "rows": rows}
        return {"op": "wait", "table": _FENCE, "timeout": 0, **condition}

    # Following the copy.

    def reloaded(self) -> None:
        for index in (self.ours, self.by_owner, self.member_of, self._virtual_parents):
            index.clear()
        for table in COLUMNS:
            for row in self.tables[table].rows.values():
                if self._remember(table, row, None):
                    self._toggle_members(row.uuid, _members(table, row))
        self._suspect_all()
        self._on_news()

    def changed(self, table: str, row: Any, before: Any, *, deleted: bool) -> None:
        if table == _FENCE:
            return
        updated = set(before._data) if before else set()
        held = self.ours.get(row.uuid)
        if held and held.owner.kind is Kind.PORT and "up" in updated and True in (*row.up, *before.up):
            self.flipped.add(held.owner.id)
            self._on_news()
        if updated == {"up"}:
            return
        if held and updated and updated <= set(MEMBERS.get(table, {}).values()):
            self._toggle_members(row.uuid, _moved(row, before, table))
            return
        if held:
            self._forget(row.uuid)
        now = None if deleted else self._remember(table, row, held)
        if held and now:
            self._toggle_members(row.uuid, _moved(row, before, table) if before else ())
        elif held or now:
            self._toggle_members(row.uuid, _members(table, row))
        self.suspects.update(each.owner for each in (held, now) if each)
        if len(self.suspects) + len(self.flipped) > MAX_SUSPECTS:
            self._suspect_all()

    def _suspect_all(self) -> None:
        self.suspects_all = True
        self.suspects.clear()
        self.flipped.clear()

    def _remember(self, table: str, row: Any, earlier: Held | None) -> Held | None:
        owner = marks.owner_of(row.uuid, row.external_ids, self.cloud_id)
        if earlier and (owner is None or owner.kind is Kind.UNKNOWN):
            owner = earlier.owner
        if owner is None:
            return None
        self.ours[row.uuid] = held = Held(table, owner)
        self.by_owner[owner].add(row.uuid)
        if table == SWITCH_PORT and row.type == "virtual":
            self._virtual_parents[row.uuid] = row.options.get("virtual-parents", "").split(",")
        return held

    def _forget(self, uuid: UUID) -> None:
        owner = self.ours.pop(uuid).owner
        self._virtual_parents.pop(uuid, None)
        self.by_owner[owner].remove(uuid)
        if not self.by_owner[owner]:
            del self.by_owner[owner]

    def _toggle_members(self, parent: UUID, members: Iterable[UUID]) -> None:
        for member in members:
            self.member_of[member] ^= {parent}
            if not self.member_of[member]:
                del self.member_of[member]
            if held := self.ours.get(member):
                self.suspects.add(held.owner)


# These read the library's own values: its public ones sort a whole set each time, which for a group of
# 10,000 ports takes far longer than the rest of a change.


def _members(table: str, row: Any) -> set[UUID]:
    return {atom.value for column in MEMBERS.get(table, {}).values() for atom in row._data[column].values}


def _moved(row: Any, before: Any, table: str) -> set[UUID]:
    """The members that an update added or removed."""
    columns = before._data.keys() & MEMBERS.get(table, {}).values()
    return {atom.value for c in columns for atom in _difference(before._data[c].values, row._data[c].values)}


def _difference(old: dict[Any, None], new: dict[Any, None]) -> set[Any]:
    appended = set(takewhile(lambda atom: atom not in old, reversed(new)))
    return appended if len(old) + len(appended) == len(new) else set(old) ^ set(new)

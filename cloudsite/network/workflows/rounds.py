"""One round of the sync. `workflows.sync` explains it."""

import logging
import time
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Any
from uuid import UUID

from django.utils import timezone

from cloudsite.network import backend
from cloudsite.network.drivers.ovn import translation
from cloudsite.network.drivers.ovn.errors import Outdated, Refused, Unreachable
from cloudsite.network.drivers.ovn.planning import Plan
from cloudsite.network.drivers.ovn.resources import Kind, Owner
from cloudsite.network.drivers.ovn.rows import Row
from cloudsite.network.store import bindings, changes, ovn_resources, ovn_state
from cloudsite.network.workflows import link

log = logging.getLogger(__name__)

BATCH = 250
ROUND_SECONDS = 5.0
"""After this a round ends and the next begins, so that its worker can stop."""
UPKEEP_SECONDS = 4.0
"""Between looks for drift, and at the chassis. Rounds that come sooner only apply changes."""
COMPARE_EVERY = timedelta(hours=1)
COMPARE_EVERY_IN_AN_UPGRADE = timedelta(seconds=45)
"""Release 2's processes record no changes."""
ATTEMPTS = 5

_RANK = {kind: rank for rank, kind in enumerate(Kind)}


@dataclass
class Outcome:
    differed: set[Owner] = field(default_factory=set)
    failed: dict[Owner, str] = field(default_factory=dict)


class Round:
    def __init__(self, transaction: Callable[[], AbstractContextManager[None]]) -> None:
        self._transaction = transaction
        self._cloud_id = ovn_state.cloud_id()
        self._report: dict[str, Any] = {}
        """Most rounds that come between two upkeeps have nothing to report."""
        self._mended: set[Owner] = set()
        """A round mends a resource once, so that a fight with another writer cannot keep a worker busy."""

    def run(self) -> bool:
        """Whether it left work for the next round to do at once."""
        has_more = False
        try:
            self._link = link.current(self._cloud_id)
            self._north = self._link.north
            self._mirror_chassis()
            had_failed, self._link.has_failed = self._link.has_failed, True
            has_more = self._work()
            self._link.has_failed = False
            if had_failed or self._report:
                self._report["northbound_error"] = ""
        except Unreachable as error:
            if str(error) != ovn_state.state().northbound_error:
                log.warning("Changes to networks wait for OVN: %s", error)
            self._report["northbound_error"] = str(error)
        if self._report:
            with self._transaction():
                ovn_state.report(**self._report)
        return has_more

    def _work(self) -> bool:
        ends_at = time.monotonic() + ROUND_SECONDS
        taken = changes.due(BATCH)
        comparing = False
        if not taken:
            self._apply((), Outcome())  # Shows that OVN answers, and brings the copy up to date.
        while True:
            if taken:
                self._apply_changes(taken)
            self._follow_statuses()
            if time.monotonic() >= self._link.compare_at:
                comparing = self._compare_some()
                self._link.compare_at = time.monotonic() + (0 if comparing else UPKEEP_SECONDS)
            taken = changes.due(BATCH)
            if not (taken or comparing) or time.monotonic() > ends_at:
                return bool(taken or comparing)

    def _mirror_chassis(self) -> None:
        try:
            south = self._link.south
            if not south.has_news and time.monotonic() < self._link.mirror_at:
                return
            self._link.mirror_at = time.monotonic() + UPKEEP_SECONDS
            present = set(south.chassis())
        except Unreachable as error:
            self._report["southbound_error"] = str(error)
            return
        self._report["southbound_error"] = ""
        if (known := set(ovn_state.chassis())) != present:
            with self._transaction():
                ovn_state.replace_chassis(known - present, present - known)

    def _apply_changes(self, taken: dict[int, Owner]) -> None:
        owners = set(taken.values())
        dependents = _in_order(self._dependents(owners))
        owners.update(dependents[:BATCH])
        outcome = Outcome()
        self._apply(_in_order(owners), outcome, for_changes=True)
        with self._settling(_ports(owners)):
            changes.settle(taken, outcome.failed, later=dependents[BATCH:])

    def _dependents(self, owners: Collection[Owner]) -> set[Owner]:
        return ovn_resources.dependents(owners) | self._north.virtual_ports_of(owners)

    def _follow_statuses(self) -> None:
        with self._north.reading():
            flipped = list(self._north.flipped)
        for start in range(0, len(flipped), BATCH):
            with self._settling(flipped[start : start + BATCH]):
                pass

    @contextmanager
    def _settling(self, port_ids: Collection[UUID]) -> Iterator[None]:
        """A transaction that also brings these ports' statuses up to date."""
        with self._north.reading():
            self._north.flipped.difference_update(port_ids)
            up = self._north.ports_up(port_ids)
        left = port_ids
        try:
            with self._transaction():
                yield
                locked = bindings.follow_ovn(up)
            left = locked
        finally:
            self._north.flipped.update(left)

    # Drift.

    def _compare_some(self) -> bool:
        """Compare and repair one batch. Returns whether there is more."""
        if ovn_state.is_on_hold():
            self._report["compared_at"] = None
            self._link.uncompared.clear()
            return False
        compared_at = self._report.get("compared_at") or ovn_state.state().compared_at
        is_final = backend.is_final()
        if is_final and not self._link.was_final:  # Or release 2's last changes would wait for an hour.
            self._north.suspects_all = self._link.was_final = True
        every = COMPARE_EVERY if is_final else COMPARE_EVERY_IN_AN_UPGRADE
        overdue = compared_at is None or compared_at < timezone.now() - every
        uncompared = self._link.uncompared
        if self._north.suspects_all or (overdue and not uncompared):
            self._suspect_everything()
        was_comparing_all = bool(uncompared)
        with self._north.reading():
            suspects = _in_order(self._north.suspects - self._mended)[: BATCH // 2 if uncompared else BATCH]
            batch = {*suspects, *(uncompared.popleft() for _ in range(min(BATCH, len(uncompared))))}
            self._north.suspects -= batch
        try:
            if batch:
                # Before the first comparison has ended, a difference is only what OVN was never told.
                self._repair(batch, is_drift=compared_at is not None)
        except BaseException:
            self._north.suspects |= batch
            raise
        if was_comparing_all and not uncompared:
            self._report["compared_at"] = timezone.now()
        return bool(uncompared or self._north.suspects - self._mended)

    def _suspect_everything(self) -> None:
        owners = ovn_resources.everything(self._cloud_id)
        with self._north.reading():
            self._north.suspects_all = False
            self._link.uncompared.clear()
            self._link.uncompared.extend(_in_order(owners.union(self._north.by_owner)))

    def _repair(self, owners: Collection[Owner], *, is_drift: bool) -> None:
        outcome = Outcome()
        self._apply(_in_order(owners), outcome)
        self._mended |= outcome.differed
        drifted = self._unexplained(outcome.differed) if is_drift else set()
        if drifted:
            examples = ", ".join(f"{kind} {id}" for kind, id in _in_order(drifted)[:5])
            log.warning("The rows of %d resources had drifted in OVN, such as %s", len(drifted), examples)
        with self._settling(_ports(owners)):
            changes.settle({}, outcome.failed)
            if drifted:
                ovn_state.count_drift(len(drifted), len(drifted - outcome.failed.keys()))

    def _unexplained(self, differing: set[Owner]) -> set[Owner]:
        """Those that no waiting change accounts for. Behind a long backlog, that is not worth finding out."""
        if not differing or len(waiting := changes.pending(4 * BATCH)) == 4 * BATCH:
            return set()
        return differing.difference(waiting, self._dependents(waiting))

    # Writing.

    def _apply(self, owners: Collection[Owner], outcome: Outcome, *, for_changes: bool = False) -> None:
        """Make OVN agree about these resources. If it refuses, halve them until the culprits stand alone."""
        try:
            self._write(owners, outcome, always=for_changes)
            return
        except Refused as error:
            refusal = str(error)
        if not owners:
            raise Unreachable(refusal)
        self._apply((), outcome, for_changes=True)  # It may refuse every write, as a standby does.
        listed, half = list(owners), len(owners) // 2
        if half:
            self._apply(listed[:half], outcome, for_changes=for_changes)
            self._apply(listed[half:], outcome, for_changes=for_changes)
        else:
            log.warning("The %s %s cannot be written to OVN: %s", *listed[0], refusal)
            outcome.failed[listed[0]] = refusal

    def _write(self, owners: Collection[Owner], outcome: Outcome, *, always: bool) -> None:
        for _ in range(ATTEMPTS):
            token = self._north.token()  # Before anything is read from our database.
            plan = self._plan(owners, outcome)
            outcome.differed |= plan.differing
            try:
                if always or plan.operations:
                    self._north.write(token, plan.operations)
                else:
                    self._north.verify(token)
            except Outdated:
                continue
            outcome.failed |= dict.fromkeys(plan.withheld, changes.HELD)
            # A write to a row that someone has just deleted does nothing, and nobody would hear of that.
            self._north.suspects |= plan.differing
            return
        raise Unreachable(f"Something else keeps writing this cloud's rows, as {self._cloud_id}.")

    def _plan(self, owners: Collection[Owner], outcome: Outcome) -> Plan:
        wanted: dict[Owner, list[Row]] = {}
        unread = set(owners)
        while True:
            wanted |= {owner: [] for owner in unread}
            for resource in ovn_resources.read(unread, self._cloud_id):
                try:
                    wanted[resource.owner] = translation.rows_of(resource, self._cloud_id)
                except Exception as error:
                    log.exception("The %s %s cannot be translated for OVN", *resource.owner)
                    outcome.failed[resource.owner] = f"It cannot be translated for OVN: {error}"
                    del wanted[resource.owner]
            plan = Plan(self._north, wanted, may_delete=True)
            if plan.deletes and ovn_state.is_on_hold():
                plan = Plan(self._north, wanted, may_delete=False)
            if not (unread := plan.lacking.difference(wanted, outcome.failed)):
                return plan


def _in_order(owners: Iterable[Owner]) -> list[Owner]:
    return sorted(owners, key=lambda owner: _RANK[owner.kind])


def _ports(owners: Iterable[Owner]) -> list[UUID]:
    return [id for kind, id in owners if kind is Kind.PORT]

"""The audit itself. It only reads, and takes no lock."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from cloudsite.audit import policies
from cloudsite.audit.diagnosis import diagnose
from cloudsite.audit.findings import Finding, Gap, Kind, Report
from cloudsite.audit.queries import cells
from cloudsite.audit.server_records import Scan, ServerRecords
from cloudsite.audit.store import control, storage
from cloudsite.audit.store.server_records import scan
from cloudsite.core.db import CONTROL
from cloudsite.core.policy import Caller
from cloudsite.network.store import ovn_health
from cloudsite.volumes.store import restores

MOST_BY_NAME = 5000
"""With more suspects than this, the second scan reads everything again."""


@dataclass(frozen=True)
class Examination:
    report: Report
    suspects: dict[str, ServerRecords]
    """The evidence for the findings on servers, for a repair to check against."""
    seen: Scan
    of_storage: dict[str, storage.Fault] = field(default_factory=dict)
    """By their findings' ids."""


def audit(caller: Caller) -> Report:
    caller.require(policies.READ)
    return examine().report


def examine() -> Examination:
    first = scan()
    idle = [each for each in first.servers if not each.work]
    suspects = {each.uuid: each for each in idle if diagnose(each, first)}
    findings: list[Finding] = []
    of_cells = cells.findings(first)
    gaps, steady = first.gaps, {}
    if suspects:
        only = suspects.keys() if len(suspects) <= MOST_BY_NAME else None
        second = scan(only, on_hosts=hosts_in(suspects.values()))
        steady = {uuid: each for uuid, each in suspects.items() if second.of(uuid) == each}
        findings = [each for uuid in sorted(steady) for each in _in_both(steady[uuid], first, second)]
        gaps += [gap for gap in second.gaps if gap.name not in {each.name for each in gaps}]
    moving = len(suspects) - len(steady)
    compared = sum(bool(each.rows) for each in idle if each.uuid in steady or each.uuid not in suspects)
    of_storage, silent_backends = storage.examine()
    gaps = [*gaps, *silent_backends]
    findings += [each.finding for each in of_storage.values()]
    findings = [*of_cells, *findings, *control.findings(), *map(cells.hold_on, sorted(first.held))]
    if restores.is_on() and CONTROL not in first.held:
        problem = "Since a restore, no volume can be attached, reverted or deleted."
        findings.append(
            Finding(Kind.VOLUMES_ON_HOLD, CONTROL, problem, "End that, if every guest can be seen.")
        )
    if ovn := ovn_health.health():
        gaps = [*gaps, *(Gap("OVN database", name, error) for name, error in ovn.errors.items() if error)]
    report = Report(findings, gaps, compared, len(first.servers) - len(idle) + moving, ovn)
    return Examination(report, steady, first, of_storage)


def hosts_in(suspects: Iterable[ServerRecords]) -> set[str]:
    """The hosts that have, or should have, a guest of these servers."""
    named: set[str | None] = set()
    for each in suspects:
        named.update(each.guests, (row.host for row in each.rows), (share.host for share in each.claim))
    return {name for name in named if name}


def _in_both(records: ServerRecords, first: Scan, second: Scan) -> list[Finding]:
    again = diagnose(records, second)
    return [each for each in diagnose(records, first) if each in again]

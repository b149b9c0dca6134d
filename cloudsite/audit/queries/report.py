"""The audit itself. It only reads, and takes no lock."""

from collections.abc import Iterable
from dataclasses import dataclass

from cloudsite.audit import policies
from cloudsite.audit.findings import Finding, Report
from cloudsite.audit.queries import cells, control, dossiers, servers
from cloudsite.audit.queries.dossiers import Dossier, Look
from cloudsite.core.policy import Caller

MOST_BY_NAME = 5000
"""With more suspects than this, the second look reads everything again."""


@dataclass(frozen=True)
class Examination:
    report: Report
    suspects: dict[str, Dossier]
    """The evidence for the findings on servers, for a repair to check against."""
    seen: Look


def audit(caller: Caller) -> Report:
    caller.require(policies.READ)
    return examine().report


def examine() -> Examination:
    first = dossiers.look()
    idle = [each for each in first.dossiers.values() if not each.work]
    suspects = {each.uuid: each for each in idle if servers.diagnose(each, first)}
    findings: list[Finding] = []
    of_cells = cells.findings(first)
    gaps, steady = first.gaps, {}
    if suspects:
        only = suspects.keys() if len(suspects) <= MOST_BY_NAME else None
        second = dossiers.look(only, on_hosts=hosts_in(suspects.values()))
        steady = {uuid: each for uuid, each in suspects.items() if second.of(uuid) == each}
        findings = [each for uuid in sorted(steady) for each in _in_both(steady[uuid], first, second)]
        gaps += [gap for gap in second.gaps if gap.name not in {each.name for each in gaps}]
    moving = len(suspects) - len(steady)
    compared = sum(bool(each.rows) for each in idle if each.uuid in steady or each.uuid not in suspects)
    findings = [*of_cells, *findings, *control.findings(), *map(cells.hold_on, sorted(first.held))]
    report = Report(findings, gaps, compared, len(first.dossiers) - len(idle) + moving)
    return Examination(report, steady, first)


def hosts_in(suspects: Iterable[Dossier]) -> set[str]:
    """The hosts that have, or should have, a guest of these servers."""
    named: set[str | None] = set()
    for each in suspects:
        named.update(each.guests, (row.host for row in each.rows), (share.host for share in each.claim))
    return {name for name in named if name}


def _in_both(dossier: Dossier, first: Look, second: Look) -> list[Finding]:
    again = servers.diagnose(dossier, second)
    return [each for each in servers.diagnose(dossier, first) if each in again]

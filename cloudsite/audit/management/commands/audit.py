import sys
from argparse import ArgumentParser
from dataclasses import asdict
from typing import Any

from baremetal.store.restoring import held_nodes_note
from cloudsite.audit.actions.repairs import repair
from cloudsite.audit.findings import Report
from cloudsite.audit.queries.report import audit
from cloudsite.core.db import cells
from cloudsite.core.management import CloudCommand, CommandError
from cloudsite.core.policy import SYSTEM
from compute.commands.group import as_json

FAULTS = 3
INCOMPLETE = 4
MOST_ROUNDS = 10


class Command(CloudCommand):
    help = (
        "Find, and optionally repair, disagreements between the databases and the hosts. Exits with "
        f"{FAULTS} if faults remain, or else with {INCOMPLETE} if something could not be checked."
    )

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--json", action="store_true", help="Print JSON.")
        parser.add_argument("--repair", action="store_true", help="Show the repairs, ask, and make them.")
        parser.add_argument("--yes", action="store_true", help="With --repair, do not ask.")
        parser.add_argument(
            "--without",
            action="append",
            default=[],
            metavar="CELL",
            help="With --repair, end the control database's hold although this cell is down.",
        )

    def handle(self, *args: Any, json: bool, yes: bool, without: list[str], **options: Any) -> None:
        if (yes or without) and not options["repair"]:
            raise CommandError(f"{'--yes' if yes else '--without'} goes with --repair.")
        for name in without:
            cells.find(name)
        if json and options["repair"] and not yes:
            raise CommandError("With --json nothing can be asked. Add --yes, or leave out --repair.")
        say = (lambda _: None) if json else self.stdout.write
        report = audit(SYSTEM)
        say(_describe(report))
        repairs = []
        tried: set[frozenset[str]] = set()
        # One fault can hide another, so it goes on while a round of repairs changes what is found.
        while options["repair"] and (findings := report.repairable):
            ids = [each.id for each in findings]
            if frozenset(ids) in tried or len(tried) == MOST_ROUNDS:
                break
            if not (yes or self._confirm(len(ids))):
                say(f"Nothing {'more ' if tried else ''}was changed. With --yes, nothing is asked.")
                break
            tried.add(frozenset(ids))
            for finding, outcome in zip(findings, repair(SYSTEM, ids, without=without), strict=True):
                repairs.append(asdict(finding) | {"result": outcome.result, "reason": outcome.reason})
                say(f"{finding.kind} {finding.subject}: {outcome.result}. {outcome.reason}".strip())
            report = audit(SYSTEM)
            say(f"\nAfter the repairs:\n{_describe(report)}")
        if note := held_nodes_note():
            say(note)
        if json:
            self.stdout.write(as_json(asdict(report) | ({"repairs": repairs} if options["repair"] else {})))
        if report.findings or report.unchecked:
            sys.exit(FAULTS if report.findings else INCOMPLETE)

    def _confirm(self, count: int) -> bool:
        self.stdout.write(f"Make {count} of these repairs? [y/N] ", ending="")
        self.stdout.flush()
        return sys.stdin.readline().strip().lower() in ("y", "yes")


def _describe(report: Report) -> str:
    lines = []
    for each in report.findings:
        lines += [f"{each.kind} {each.subject}", f"  {each.problem}"]
        lines.append(f"  Repair: {each.repair}" if each.repair else "  It has no automatic repair.")
    lines += [f"Not checked: {gap.kind} {gap.name}. {gap.reason}" for gap in report.unchecked]
    if ovn := report.ovn:
        age = f", the oldest for {ovn.oldest_seconds:.0f} s" if ovn.backlog else ""
        last = f", last at {ovn.drifted_at:%Y-%m-%d %H:%M:%S %Z}" if ovn.drifted_at else ""
        lines.append(
            f"Changes waiting for OVN: {ovn.backlog}{age}. "
            f"Drift found: {ovn.drift_found}{last}. Repaired: {ovn.drift_repaired}."
        )
    lines.append(
        f"Faults: {len(report.findings) or 'none'}. Servers compared: {report.servers}. "
        f"Left out, with work in flight: {report.in_flight}."
    )
    return "\n".join(lines)

import json
import sys
from argparse import ArgumentParser
from dataclasses import asdict
from typing import Any

from rich.console import Console

from cloudsite.core.db import DatabaseUnavailable
from cloudsite.core.fleet import data_migrations
from cloudsite.core.fleet.release import RELEASE
from cloudsite.core.management import CloudCommand, CommandError
from cloudsite.core.policy import SYSTEM
from migrations_plan import manifests
from migrations_plan.actions import backfills
from migrations_plan.actions.steps import contract, expand, finalize
from migrations_plan.management.tables import print_status
from migrations_plan.queries.status import NextStep, Status, Verdict, status
from migrations_plan.store import leftovers

EXIT = {Verdict.READY: 0, Verdict.WARNING: 1, Verdict.BLOCKED: 2}


class Command(CloudCommand):
    help = "Upgrade a running cloud: expand, restart each process, finalize. `status` says what is next."

    def add_arguments(self, parser: ArgumentParser) -> None:
        steps = parser.add_subparsers(dest="step", required=True)
        for name in ("status", "check", "expand", "backfill", "finalize", "contract", "manifest"):
            summary = getattr(self, f"do_{name}").__doc__
            step = steps.add_parser(name, help=summary, description=summary)
            if name in ("status", "check"):
                step.add_argument("--json", action="store_true", help="print JSON in place of tables")
            if name == "expand":
                step.add_argument(
                    "--offline",
                    action="store_true",
                    help="for a stopped cloud of any earlier release: also end the upgrades it has missed",
                )
            if name == "backfill":
                step.add_argument("action", choices=["start", "pause"])
                step.add_argument("names", nargs="*", help="data migrations (default: all)")

    def handle(self, *args: Any, step: str, **options: Any) -> None:
        getattr(self, f"do_{step}")(options)

    def do_status(self, options: dict[str, Any]) -> None:
        """Show each process's release, each database's schema and remaining rows, and the next step."""
        self._show(status(SYSTEM), options)

    def do_check(self, options: dict[str, Any]) -> None:
        """Show the status, and exit with: 0 ready, 1 a safe step is outstanding, 2 blocked."""
        try:
            found = status(SYSTEM)
        except DatabaseUnavailable as outage:
            found = Status(Verdict.BLOCKED, NextStep(None, "Nothing can be checked.", [outage.message]))
        self._show(found, options)
        if EXIT[found.verdict]:
            sys.exit(EXIT[found.verdict])

    def do_expand(self, options: dict[str, Any]) -> None:
        """Add this release's tables and columns to every database, online. Safe to run again."""
        missed = []
        for outcome in expand(SYSTEM, offline=options["offline"]):
            applied = f"applied {', '.join(outcome.applied)}" if outcome.applied else "nothing to apply"
            said = f"not expanded. {outcome.trouble}" if outcome.trouble else applied
            self.stdout.write(f"{outcome.database}: {said}")
            missed += [outcome.database] if outcome.trouble else []
        if missed:
            raise CommandError(
                f"Release {RELEASE} treats {', '.join(missed)} as down until `upgrade expand` is run again."
            )
        self.stdout.write(f"Every database has the schema of release {RELEASE}.")

    def do_backfill(self, options: dict[str, Any]) -> None:
        """Start or pause data migrations on the workers."""
        starting = options["action"] == "start"
        for name in options["names"] or data_migrations.declared():
            (backfills.start if starting else backfills.pause)(SYSTEM, name)
            self.stdout.write(f"{name}: {'started' if starting else 'paused'}")

    def do_finalize(self, options: dict[str, Any]) -> None:
        """End the upgrade, once no old process is left. After this there is no going back."""
        started = finalize(SYSTEM)
        self.stdout.write(f"Release {RELEASE} is final.")
        if started:
            self.stdout.write(f"The workers are finishing {', '.join(started)}.")

    def do_contract(self, options: dict[str, Any]) -> None:
        """Drop the columns and tables that were retired two releases ago."""
        dropped = contract(SYSTEM)
        for leftover in dropped:
            self.stdout.write(f"{leftover.database.name}: dropped {leftover.retirement}")
        if not dropped:
            self.stdout.write("Nothing is due to be dropped.")
        for line in leftovers.not_yet_due():
            self.stdout.write(f"Waiting: {line}.")

    def do_manifest(self, options: dict[str, Any]) -> None:
        """For developers: print this release's migrations, columns, kinds of work and API versions."""
        self.stdout.write(manifests.of_this_code().text())

    def _show(self, found: Status, options: dict[str, Any]) -> None:
        if options["json"]:
            self.stdout.write(json.dumps(asdict(found), indent=2))
        else:
            print_status(Console(file=options.get("stdout"), markup=False, highlight=False), found)

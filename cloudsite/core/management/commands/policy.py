from argparse import ArgumentParser
from typing import Any

from django.conf import settings
from django.core.exceptions import ImproperlyConfigured

from cloudsite.core import policy
from cloudsite.core.management import CloudCommand, CommandError


class Command(CloudCommand):
    help = "Check a policy file. Print the policies that it sets, and warn of rules that have no effect."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", nargs="?", help="default: the one in CLOUDSITE_POLICY_FILE")
        parser.add_argument("--names", action="store_true", help="list every policy, and what it guards")

    def handle(self, *args: Any, file: str | None, names: bool, **options: Any) -> None:
        if names:
            for name, each in sorted(policy.declared.items()):
                self.stdout.write(f"{name}  {each.help}")
            return
        if not (path := file or settings.POLICY_FILE):
            raise CommandError("Name a policy file, or set CLOUDSITE_POLICY_FILE.")
        try:
            loaded = policy.check_file(path)
        except ImproperlyConfigured as error:
            raise CommandError(str(error)) from None
        for name, entry in sorted(loaded.sources.items()):
            self.stdout.write(f"{name}  {entry.rule or '@'}")
        for warning in loaded.warnings:
            self.stderr.write(f"Warning: {warning}", self.style.WARNING)

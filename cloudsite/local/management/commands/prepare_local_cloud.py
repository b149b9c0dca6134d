from argparse import ArgumentParser
from typing import Any

from django.conf import settings
from django.core.management import BaseCommand, CommandError

from cloudsite import environment
from cloudsite.core import policy
from cloudsite.local.folder import Folder
from cloudsite.local.preparation import Preparation
from cloudsite.local.services import WARNING


class Command(BaseCommand):
    help = "Bring a local cloud's tables and first data up to date. `up` runs this by itself."
    requires_system_checks: list[str] = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--libvirt", metavar="URI", help="A real host to add to the first cell.")

    def handle(self, *args: Any, **options: Any) -> None:
        folder = Folder(environment.directory())
        cloud = folder.read_cloud()
        if cloud is None:
            raise CommandError(f"{folder.path} holds no local cloud. Start one with `up`.")
        if settings.POLICY_FILE:
            for warning in policy.check_file(settings.POLICY_FILE).warnings:
                self._warn(warning)
        preparation = Preparation(folder, cloud, warn=self._warn)
        preparation.run()
        if options["libvirt"] is not None:
            preparation.add_real_host(options["libvirt"])

    def _warn(self, text: str) -> None:
        """`up` picks these lines out of the log, and shows them."""
        self.stdout.write(WARNING + " ".join(text.splitlines()))

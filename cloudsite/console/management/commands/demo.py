from typing import Any

from django.core.management.base import BaseCommand

from cloudsite.console import demo


class Command(BaseCommand):
    help = "Fill a running, simulated cloud with projects, servers, nodes and a migration queue."
    requires_system_checks: list[str] = []

    def handle(self, *args: Any, **options: Any) -> None:
        demo.fill(self.stdout.write)
        self.stdout.write("Open the console and log in as admin, with the password in clouds.yaml.")

from typing import Any

from cloudsite.console import demo
from cloudsite.core.management import CloudCommand


class Command(CloudCommand):
    help = "Fill a running, simulated cloud with projects, servers, nodes and a migration queue."

    def handle(self, *args: Any, **options: Any) -> None:
        demo.fill(self.stdout.write)
        self.stdout.write("Open the console and log in as admin, with the password in clouds.yaml.")

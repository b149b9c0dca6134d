import socket
import sys
from argparse import ArgumentParser
from typing import Any

from cloudsite.core.management import CloudCommand


class Command(CloudCommand):
    help = (
        "Run a worker, which does background work such as boots and migrations. "
        "It is short for `celery -A cloudsite worker -n cloudsite@NAME -Q CELLS`."
    )

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument(
            "--name",
            default=socket.gethostname(),
            help="Unique in the cloud. A worker restarted under its name resumes its work at once.",
        )
        parser.add_argument(
            "--cells",
            help="Serve only these, separated by commas; `control` is the control database. Default: all.",
        )

    def handle(self, *args: Any, name: str, cells: str | None, **options: Any) -> None:
        from cloudsite.core.operations.broker import NODE_PREFIX, app  # `--help` can do without Celery.

        worker = app.Worker(hostname=f"{NODE_PREFIX}{name}", queues=cells, quiet=True)
        worker.start()
        sys.exit(worker.exitcode)

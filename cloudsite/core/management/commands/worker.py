import signal
import socket
import time
from argparse import ArgumentParser
from typing import Any

from django.conf import settings
from django.core.management import BaseCommand
from django.db import connections

from cloudsite.core import configuration
from cloudsite.core.db import CONTROL
from cloudsite.core.operations.runner import Runner


class Command(BaseCommand):
    help = "Run operations: a Celery worker that also polls, or with no broker the poller alone."
    requires_system_checks: list[str] = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument(
            "--name",
            default=socket.gethostname(),
            help="Unique in the fleet. A worker restarted under its name resumes its work at once.",
        )
        parser.add_argument(
            "--cells",
            help="Serve only these, separated by commas; `control` is the control database. Default: all.",
        )

    def handle(self, *args: Any, name: str, cells: str | None, **options: Any) -> None:
        configuration.verify()
        databases = [CONTROL if each == "control" else each for each in cells.split(",")] if cells else None
        signals: list[int] = []
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, lambda received, _: signals.append(received))
        consumer = None
        if settings.BROKER_URL:
            from cloudsite.core.operations.consumer import Consumer

            consumer = Consumer(name)
        runner = Runner(name, databases, consumer.subscribe if consumer else None)
        runner.start()
        connections.close_all()  # This thread only waits.
        try:
            if consumer:
                consumer.start(list(runner.shifts))
            self.stdout.write(f"Worker {name} is ready")
            self.stdout.flush()
            # A signal that the kernel hands to another thread, as it does on a thaw, ends no wait here.
            while not signals:
                time.sleep(0.1)
        finally:
            runner.stop()

import contextlib
import logging
import os
import socket
import sys
import time
from argparse import ArgumentParser
from collections.abc import Iterator
from typing import Any

from django.conf import settings
from django.db import connections

from cloudsite.core import configuration
from cloudsite.core.db import DatabaseUnavailable
from cloudsite.core.fleet import membership
from cloudsite.core.fleet.models import Role
from cloudsite.core.management import CloudCommand, CommandError
from cloudsite.core.operations.runner import Runner
from cloudsite.local.commands import DEFAULT_PORT, whole_number
from cloudsite.local.ports import LOOPBACK
from cloudsite.local.serving.worker import MOST_WORKERS
from cloudsite.local.wsgi_server import Listening, Server
from cloudsite.monitoring.forks import counting_across_forks

log = logging.getLogger(__name__)

RETRY_SECONDS = 1.0


class Command(CloudCommand):
    help = "Serve the APIs and the console with gunicorn. After SIGTERM, requests in flight are finished."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument(
            "--bind",
            default=f"{LOOPBACK}:{DEFAULT_PORT}",
            help="HOST:PORT, unix:PATH or fd://N (default: %(default)s)",
        )
        for name, default, most, meaning in [
            ("--workers", 2, MOST_WORKERS, "processes; about one a core"),
            ("--threads", 8, 500, "requests that each process serves at once"),
            ("--drain-seconds", 30, 3600, "how long requests may take to finish after SIGTERM"),
        ]:
            parser.add_argument(
                name, type=whole_number(1, most), default=default, help=f"{meaning} (default: {default})"
            )
        parser.add_argument(
            "--run-operations",
            action="store_true",
            help="also do the background work, for a cloud that has no workers; needs --workers=1",
        )
        parser.add_argument(
            "--after",
            type=int,
            metavar="FD",
            help="load the code, then wait until the other end of this inherited pipe is closed",
        )

    @counting_across_forks()
    def handle(self, *args: Any, run_operations: bool, after: int | None, **options: Any) -> None:
        from cloudsite.wsgi import application  # Loads every view, which `--help` can do without.

        configuration.verify()
        if run_operations and options["workers"] != 1:
            raise CommandError("--run-operations needs --workers=1. For more, run `worker` beside `serve`.")
        if settings.BROKER_URL:
            from cloudsite.core.operations.broker import app

            app.connection_for_write().release()  # Loads its transport for the forks, and does not connect.
        if after is not None:
            os.read(after, 1)
        # A release that may not run here is refused now, and not by each worker in turn.
        membership.check_admission()
        connections.close_all()  # A fork must not share them.
        listening = Listening(
            bind=options["bind"],
            workers=options["workers"],
            threads=options["threads"],
            drain_seconds=options["drain_seconds"],
        )
        Server(application, listening, _as_api_and_worker if run_operations else _as_api).run()


@contextlib.contextmanager
def _as_api() -> Iterator[None]:
    try:
        member = membership.join(Role.API)
    except DatabaseUnavailable as outage:
        # Gunicorn replaces a process that exits. One that raises here would stop all of the others too.
        log.warning("An API process cannot start yet. %s", outage)
        time.sleep(RETRY_SECONDS)
        sys.exit(1)
    connections.close_all()  # This thread serves no request.
    try:
        yield
    finally:
        member.leave()


@contextlib.contextmanager
def _as_api_and_worker() -> Iterator[None]:
    runner = Runner(socket.gethostname())
    with _as_api():
        runner.start()
        try:
            yield
        finally:
            runner.stop()

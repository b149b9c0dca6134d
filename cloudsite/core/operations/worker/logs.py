"""A worker logs as every other Cloudsite process does, and also obeys --loglevel and --logfile."""

import logging
from logging.handlers import WatchedFileHandler
from typing import Any

from celery import signals
from django.conf import settings


@signals.setup_logging.connect
def _keep_our_logging(loglevel: int | None, logfile: str | None, **_: Any) -> None:
    """Celery leaves logging alone when this signal has a receiver."""
    root = logging.getLogger()
    if loglevel and loglevel != logging.WARNING:
        for name in ("celery", *settings.PACKAGES):
            logging.getLogger(name).setLevel(loglevel)
    if logfile:
        file = WatchedFileHandler(logfile)
        file.setFormatter(root.handlers[0].formatter)
        root.handlers = [file]

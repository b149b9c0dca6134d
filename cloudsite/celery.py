"""The Celery application, for `celery -A cloudsite worker`, `inspect`, `control` and `flower`."""

import os

import django

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "cloudsite.settings")
django.setup()

from cloudsite.core.operations.broker import app  # noqa: E402, F401

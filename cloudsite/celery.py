"""The Celery application, for `celery -A cloudsite inspect`. Workers start with `manage.py worker`."""

import os

import django

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "cloudsite.settings")
django.setup()

from cloudsite.core.operations.broker import app  # noqa: E402

__all__ = ["app"]

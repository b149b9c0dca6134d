"""The WSGI application. `manage.py serve` runs it and enters each process in the fleet."""

import os

from django.core.wsgi import get_wsgi_application
from django.urls import get_resolver

from cloudsite.core import policy

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "cloudsite.settings")
application = get_wsgi_application()

# Load every view now: forked workers then share the memory, and a bad policy file stops the start.
_routes = get_resolver().url_patterns
policy.load_overrides()

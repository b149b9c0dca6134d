"""Compute's routes under /cloudsite/v1/. Each subject's module lists its own."""

from django.urls import include, path

SUBJECTS = [
    "cells",
    "native_hosts",
    "migration_queues",
    "drains",
    "capacity",
]

urlpatterns = [path("", include(f"compute.api.{subject}")) for subject in SUBJECTS]

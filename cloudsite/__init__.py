"""Cloudsite: a private cloud's control plane in one Django application."""

from cloudsite import moved_names  # Installs its import hook.

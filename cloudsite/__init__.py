"""Cloudsite: a private cloud's control plane in one Django application."""

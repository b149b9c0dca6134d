"""Placement over HTTP. Error texts follow OpenStack's where clients and its own suite match on them."""

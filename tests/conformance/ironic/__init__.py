"""Ironic's own API tests."""

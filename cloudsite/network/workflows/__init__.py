"""The Network service's background work."""

from cloudsite.network.workflows import sync

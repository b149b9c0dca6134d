"""Importing this declares every kind of bare-metal work."""

from baremetal.workflows import allocate, disks, hosts, provision, upkeep

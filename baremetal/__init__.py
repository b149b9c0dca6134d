"""Bare metal 1.1 to 1.62: nodes, their allocation and their disks."""

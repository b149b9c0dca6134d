"""Bare metal 1.1 to 1.60: nodes and their allocation."""

"""Compute 2.1 to 2.96: servers on hosts, over cells."""

"""The only code that writes network rows, and the reads that need no caller. Nothing here authorises.

Locks are taken in this order: quota, ports, networks, security groups, address quota, addresses.
"""

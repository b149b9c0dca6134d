"""The only code that writes network rows, and the reads that need no caller. Nothing here authorises.

Locks are taken in this order: quota, routers, ports, floating IPs, networks, subnet pools, security groups,
address quota, addresses. Whatever changes a resource calls `changes.record`, as `resources.revise` does.
"""

"""The only code that writes identity's rows, and the reads that need no caller. Nothing here authorises.

Projects, users, groups, roles, grants, credentials and access rules are written inside `rows.locked()`.
"""

"""The only code that writes identity's rows, and the reads that need no caller. Nothing here authorises.

Projects, users, roles, grants and credentials are written inside `rows.locked()`.
"""

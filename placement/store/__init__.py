"""The only code that writes placement's rows, and the reads that need no caller. Nothing here authorises.

Locks are taken in this order: consumers, custom names, then providers by id.
"""

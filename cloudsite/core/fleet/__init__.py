"""The live processes and their releases: one registry for service lists, conductors and upgrade gates.

`membership.join` enters a process; `members` tells who is there and what they can all do.
"""

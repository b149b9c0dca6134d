"""Finds where a request fits. Pure Python: no Django, no database, no shared state.

`cloud` is what exists and `request` is what is asked. `search` walks the provider trees, `slots`
says which providers may serve each part of a request, and `combine` picks one for every part.
`explain` says why the trees that do not fit do not, and `count` how many times over it fits.
"""

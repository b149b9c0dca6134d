"""Compute's slow work. Importing this package declares every kind; `server` is the base of most."""

import importlib
import pkgutil

for _subject in pkgutil.iter_modules(__path__):
    importlib.import_module(f"{__name__}.{_subject.name}")

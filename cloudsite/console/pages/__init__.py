"""Importing this package declares every page, panel and dialog."""

import importlib
import pkgutil

for _subject in pkgutil.iter_modules(__path__):
    importlib.import_module(f"{__name__}.{_subject.name}")

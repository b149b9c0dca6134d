"""The side bar. Each person sees the pages that their policy lets them open."""

from collections.abc import Callable

SECTIONS = {
    "": {"": "Overview"},
    "Compute": {"servers": "Servers", "hosts": "Hosts", "cells": "Cells", "migrations": "Migrations"},
    "Resources": {"providers": "Placement", "nodes": "Bare metal"},
    "Library": {"images": "Images", "flavors": "Flavors", "networks": "Networks", "keypairs": "Keypairs"},
    "Manage": {
        "projects": "Projects",
        "users": "Users",
        "operations": "Operations",
        "upgrades": "Upgrades",
        "audit": "Audit",
    },
}
_TITLES = {route: title for pages in SECTIONS.values() for route, title in pages.items()}


def groups(is_open: Callable[[str], bool]) -> list[tuple[str, list[tuple[str, str]]]]:
    found = (
        (heading, [(route, title) for route, title in pages.items() if is_open(route)])
        for heading, pages in SECTIONS.items()
    )
    return [(heading, pages) for heading, pages in found if pages]


def title(section: str) -> str:
    return _TITLES.get(section, "")

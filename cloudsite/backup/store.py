"""The rows that a restore changes after loading its dumps."""

from collections.abc import Mapping, Sequence

from django.db import connections

from cloudsite.core import secrets
from cloudsite.core.db.models import Cell
from cloudsite.core.fleet.models import Process
from compute.models import Mark


def correct_restored_rows(new_urls: Mapping[str, str], restored: Sequence[str]) -> None:
    """Give cells their new URLs, and forget the processes that ran at the time of the backup."""
    for name, url in new_urls.items():
        Cell.objects.filter(name=name).update(sealed_url=secrets.encrypt(url))
    Process.objects.all().delete()
    for alias in restored:  # Several snapshots may be an exchange of marks apart.
        if len(restored) > 1 and Mark._meta.db_table in connections[alias].introspection.table_names():
            Mark.objects.using(alias).all().delete()


def set_expanded(cell: str, release: int) -> None:
    Cell.objects.filter(name=cell).update(expanded_to=release)

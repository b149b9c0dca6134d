"""Take a backup of a running cloud, and restore one into empty databases."""

import math
import shutil
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from pathlib import Path

from django.core.exceptions import ImproperlyConfigured
from django.db import connections
from django.utils import timezone

from cloudsite.backup import contents, dumps
from cloudsite.backup.contents import Contents
from cloudsite.core import secrets
from cloudsite.core.db import CONTROL, aliases, cells
from cloudsite.core.db.deadlines import patience
from cloudsite.core.db.models import Cell
from cloudsite.core.errors import BadRequest, CloudError, Conflict
from cloudsite.core.fleet.models import CloudRelease, Process
from cloudsite.core.fleet.release import RELEASE
from cloudsite.core.policy import SYSTEM
from cloudsite.images import store
from migrations_plan.actions.expand import expand


def take(folder: Path) -> Contents:
    """All of the cloud or nothing: with a cell down, there is no backup."""
    every_cell = cells.refresh()
    databases = {"control": CONTROL, **{name: name for name in every_cell}}
    try:
        folder.mkdir(mode=0o700, parents=True)
    except OSError as error:
        raise BadRequest(f"Cannot make {folder}: {error.strerror}. Name a new folder.") from None
    try:
        with ExitStack() as held:
            # Images are copied before and after, so that one uploaded or deleted meanwhile is still there.
            _copy_images(store.directory(), folder / contents.IMAGES)
            moments = {name: held.enter_context(dumps.snapshot(alias)) for name, alias in databases.items()}
            taken_at = timezone.now()
            _copy_images(store.directory(), folder / contents.IMAGES)
            for name, alias in databases.items():
                dumps.dump(alias, moments[name], contents.dump_of(folder, name))
        files = sorted(path for path in folder.rglob("*") if path.is_file())
        taken = Contents(
            format=contents.FORMAT,
            release=CloudRelease.objects.get().finalized,
            taken_at=taken_at.isoformat(timespec="seconds"),
            vendors={name: connections[alias].vendor for name, alias in databases.items()},
            sealed_urls={name: cell.sealed_url for name, cell in every_cell.items()},
            checksums={str(path.relative_to(folder)): contents.checksum(path) for path in files},
        )
        taken.write(folder)
    except BaseException:
        shutil.rmtree(folder)
        raise
    return taken


def restore(folder: Path, moved: Mapping[str, str]) -> Contents:
    """Each cell goes to the URL that it had, or to the one in `moved`. Nothing is ever overwritten.

    A backup of an earlier release is expanded, so that this one can run on it.
    """
    found = contents.read(folder)
    if found.release > RELEASE:
        raise BadRequest(f"This backup is of release {found.release}. Restore it with that one.")
    if unknown := moved.keys() - found.sealed_urls.keys():
        raise BadRequest(f"The backup has no cell {unknown.pop()}. It has {', '.join(found.sealed_urls)}.")
    # Decrypting them all also proves that the secret key is the right one.
    urls = {name: secrets.decrypt(sealed) for name, sealed in found.sealed_urls.items()} | dict(moved)
    _check_targets(found, urls)
    _copy_images(folder / contents.IMAGES, store.directory())
    with patience(math.inf):
        for name, alias in (*((name, name) for name in urls), ("control", CONTROL)):
            dumps.load(alias, contents.dump_of(folder, name))
    for name, url in moved.items():
        Cell.objects.filter(name=name).update(sealed_url=secrets.encrypt(url))
    Process.objects.all().delete()
    if CloudRelease.objects.get().expanded <= RELEASE:
        _expand()
    return found


def _expand() -> None:
    try:
        troubles = [
            f"{each.database}: {each.trouble}" for each in expand(SYSTEM, offline=True) if each.trouble
        ]
    except CloudError as error:
        troubles = [error.message]
    if troubles:
        advice = (
            f"The backup is restored, but not ready for release {RELEASE}. Run `upgrade expand --offline`."
        )
        raise Conflict("\n".join([advice, *troubles]))


def _check_targets(found: Contents, urls: Mapping[str, str]) -> None:
    targets = {"control": CONTROL}
    for name, url in urls.items():
        try:
            if twin := next((other for other in targets if aliases.same_database(targets[other], url)), None):
                raise BadRequest(f"{name} and {twin} cannot share a database.")
            aliases.point(name, url)
        except ImproperlyConfigured as error:
            raise BadRequest(f"{name}: {error}") from None
        targets[name] = name
    for name, alias in targets.items():
        if connections[alias].vendor != found.vendors[name]:
            raise BadRequest(
                f"The backup of {name} is from {found.vendors[name]}, and restores only to that."
            )
        if not dumps.is_empty(alias):
            raise Conflict(f"The database for {name} is not empty. Restore only into new, empty databases.")


def _copy_images(source: Path, target: Path) -> None:
    """An image's file never changes once it is whole, so one of the same size is the same."""
    target.mkdir(mode=0o700, parents=True, exist_ok=True)
    for file in filter(Path.is_file, source.glob("*")):  # A file system of its own has a lost+found.
        copy = target / file.name
        with suppress(FileNotFoundError):  # It was deleted meanwhile.
            if not copy.exists() or copy.stat().st_size != file.stat().st_size:
                shutil.copyfile(file, copy)

"""Take a backup of a running cloud, and restore all or part of one into empty databases."""

import math
import shutil
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from datetime import datetime
from pathlib import Path

from django.core.exceptions import ImproperlyConfigured
from django.db import connections
from django.utils import timezone

from baremetal.store.restoring import hold_nodes
from cloudsite.backup import contents, dumps
from cloudsite.backup.contents import Contents
from cloudsite.backup.store import correct_restored_rows, set_expanded
from cloudsite.core import secrets
from cloudsite.core.db import CONTROL, DatabaseUnavailable, aliases, cells, schema
from cloudsite.core.db.deadlines import patience
from cloudsite.core.db.scatter import scatter
from cloudsite.core.errors import BadRequest, CloudError, Conflict
from cloudsite.core.fleet.membership import check_admission
from cloudsite.core.fleet.models import CloudRelease
from cloudsite.core.fleet.release import RELEASE
from cloudsite.core.policy import SYSTEM
from cloudsite.images.drivers import files as image_files
from compute.store import cell_records, restore_counters, restoring
from compute.store.cell_tables import require_table
from migrations_plan.actions.steps import expand
from migrations_plan.store import catch_up


def take(folder: Path) -> Contents:
    """A cell that is down is left out, and named in `missing`. Any other failure leaves no folder."""
    cells.refresh()
    try:
        folder.mkdir(mode=0o700, parents=True)
    except OSError as error:
        raise BadRequest(f"Cannot make {folder}: {error.strerror}. Name a new folder.") from None
    with ExitStack() as undo:
        undo.callback(shutil.rmtree, folder, ignore_errors=True)
        try:
            taken = _fill(folder)
        except OSError as error:
            raise CloudError(f"The backup failed, and {folder} is removed. {error}") from None
        undo.pop_all()
    return taken


def _fill(folder: Path) -> Contents:
    every_cell = cells.refresh()
    # Asked first and together, so that a hung cell does not come between the others' snapshots.
    reached = scatter(every_cell, require_table, unexpanded_too=True)
    down = reached.failures
    databases = {"control": CONTROL, **{name: name for name in reached.answers}}

    @contextmanager
    def unless_it_fails(name: str) -> Iterator[None]:
        try:
            yield
        except DatabaseUnavailable as outage:
            if outage.alias == CONTROL:
                raise
            down[name] = outage
            del databases[name]
            contents.dump_of(folder, name).unlink(missing_ok=True)

    with ExitStack() as held:
        # Images are copied before and after, so that one uploaded or deleted meanwhile is still there.
        _copy_images(image_files.directory(), folder / contents.IMAGES)
        moments = {}
        for name, alias in list(databases.items()):
            with unless_it_fails(name):
                moments[name] = held.enter_context(dumps.snapshot(alias))
        taken_at = timezone.now()
        _copy_images(image_files.directory(), folder / contents.IMAGES)
        for name, alias in list(databases.items()):
            with unless_it_fails(name):
                dumps.dump(alias, moments[name], contents.dump_of(folder, name))
    if CloudRelease.objects.get().expanded >= RELEASE:
        # So that any one of these dumps is known for an old one, even if another tool restores it.
        restore_counters.exchange(restore_counters.compare(databases.keys() - {"control"}))
    files = sorted(path for path in folder.rglob("*") if path.is_file())
    taken = Contents(
        format=contents.FORMAT,
        release=CloudRelease.objects.get().finalized,
        taken_at=taken_at.isoformat(timespec="seconds"),
        vendors={name: connections[alias].vendor for name, alias in databases.items()},
        sealed_urls={name: cell.sealed_url for name, cell in every_cell.items()},
        checksums={str(path.relative_to(folder)): contents.checksum(path) for path in files},
        missing={name: f"Its database {down[name].reason}." for name in sorted(down)},
    )
    taken.write(folder)
    return taken


def restore(folder: Path, moved: Mapping[str, str], only: str | None = None) -> Contents:
    """Each cell goes to the URL that it had, or to the one in `moved`. Nothing is ever overwritten.

    A backup of an earlier release is expanded, so that this one can run on it. With `only`, which is a
    cell's name or "default", the other databases stay as they are now. So do the cells that the backup
    lacks. What is restored beside those is on hold until it is repaired: see `restore_holds`.
    """
    only = "control" if only == CONTROL else only
    found = contents.read(folder, only)
    if found.release > RELEASE:
        raise BadRequest(f"This backup is of release {found.release}. Restore it with that one.")
    cell = None if only == "control" else only
    if unknown := {*moved, *([] if cell is None else [cell])} - found.sealed_urls.keys():
        raise BadRequest(f"The backup has no cell {unknown.pop()}. It has {', '.join(found.sealed_urls)}.")
    if cell in found.missing:
        raise BadRequest(f"The backup lacks {cell}, which was down when it was taken. Use another one.")
    # Decrypting them all also proves that the secret key is the right one.
    urls = {name: secrets.decrypt(sealed) for name, sealed in found.sealed_urls.items()} | dict(moved)
    if cell is not None:
        _restore_cell(folder, found, cell, moved)
    else:
        _restore_control(folder, found, urls, moved, ["control"] if only else list(found.vendors))
    return found


def _restore_control(
    folder: Path, found: Contents, urls: Mapping[str, str], moved: Mapping[str, str], names: list[str]
) -> None:
    """With the cells among `names`."""
    targets = {"control": CONTROL}
    for name, url in urls.items():
        _point(name, url, beside=targets)
        targets[name] = name
    for name in names:
        _check_target(found, name, targets[name])
    _copy_images(folder / contents.IMAGES, image_files.directory())
    for name in reversed(names):  # The control database comes last.
        dumps.load(targets[name], contents.dump_of(folder, name))
        dumps.analyse(targets[name])
    correct_restored_rows(moved, [targets[name] for name in names])
    expanded, is_whole = CloudRelease.objects.get().expanded, len(names) == len(targets)
    if not is_whole:
        schema.migrate(CONTROL)
        hold_nodes()
        restoring.prepare_control(located={*moved, *names})
    # Beside other databases it is avoided, since it would make tables in one that awaits its own restore.
    if expanded < RELEASE or (is_whole and expanded == RELEASE):
        _expand()


def _restore_cell(folder: Path, found: Contents, name: str, moved: Mapping[str, str]) -> None:
    if others := moved.keys() - {name}:
        raise BadRequest(f"Only {name} is restored. To give {others.pop()} a new URL, use `cell move`.")
    check_admission()
    cell = cells.refresh().get(name)
    if cell is None or cell.created_at.replace(microsecond=0) > datetime.fromisoformat(found.taken_at):
        raise Conflict(f"The backup's cell {name} has been removed from the cloud, and cannot come back.")
    old_url = secrets.decrypt(cell.sealed_url)
    url = moved.get(name, old_url)
    with ExitStack() as undo:
        undo.callback(aliases.point, name, old_url)
        _point(
            name, url, beside={"control": CONTROL, **{each: each for each in cells.names() if each != name}}
        )
        _check_target(found, name, name)
        # A cell that is not expanded counts as down, so nobody acts on the old rows as they arrive.
        undo.callback(set_expanded, name, cell.expanded_to)
        set_expanded(name, 0)
        time.sleep(cells.FRESH_FOR)
        dumps.load(name, contents.dump_of(folder, name))
        undo.pop_all()
    cells.move(name, url)
    schema.migrate(name)
    with patience(math.inf):
        restoring.prepare_cell(name)
    dumps.analyse(name)
    set_expanded(name, RELEASE)
    cell_records.note(name)
    cell_records.spread()
    if errors := catch_up.convert_cell(name):
        raise Conflict("\n".join([f"{name} is restored, but some of its rows were not converted.", *errors]))


def _expand() -> None:
    try:
        troubles = [f"{db.database}: {db.trouble}" for db in expand(SYSTEM, offline=True) if db.trouble]
    except CloudError as error:
        troubles = [error.message]
    if troubles:
        unready = f"The backup is restored, but not ready for release {RELEASE}."
        raise Conflict("\n".join([f"{unready} Run `upgrade expand --offline`.", *troubles]))


def _point(name: str, url: str, beside: Mapping[str, str]) -> None:
    """`beside` has the aliases of the other databases, by name."""
    try:
        if twin := next((other for other in beside if aliases.same_database(beside[other], url)), None):
            raise BadRequest(f"{name} and {twin} cannot share a database.")
        aliases.point(name, url)
    except ImproperlyConfigured as error:
        raise BadRequest(f"{name}: {error}") from None


def _check_target(found: Contents, name: str, alias: str) -> None:
    if connections[alias].vendor != found.vendors[name]:
        raise BadRequest(f"The backup of {name} is from {found.vendors[name]}, and restores only to that.")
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

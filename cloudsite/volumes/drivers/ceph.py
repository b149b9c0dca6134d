"""A back end on a pool of Ceph's block devices. Each disk is an RBD image.

Making a clone or importing takes several writes, so both work under a temporary name and end with a rename,
which fails if the name is taken. A clone comes from a snapshot that is deleted at once. Ceph keeps that
snapshot, and a deleted parent, in its trash until the last clone has gone, so deletes work in any order.
"""

import json
import re
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from errno import EBUSY, EEXIST, EINVAL, ENOENT, ENOTEMPTY
from functools import partial
from pathlib import Path
from secrets import token_hex
from typing import Any

from cloudsite.volumes.drivers import programs
from cloudsite.volumes.drivers.ceph_client import Client, Refused, ignoring
from cloudsite.volumes.drivers.errors import NoSuchDisk, StorageError
from cloudsite.volumes.drivers.protocol import IMAGE_PREFIX, Capacity, CephAccess, SizeCheck

MAX_DEPTH = 8
"""The most ancestors that a disk has. A read may have to ask each of them."""

_OURS = "cloudsite-"
_DELETED = _OURS + "deleted-"
_BASE = _OURS + "base"
"""The one snapshot of a cached image, which all its clones share."""
_TEMPORARY = re.compile(rf"{_OURS}part-(?P<made>\d+)-[0-9a-f]+-(?P<target>.+)")
_DISK = re.compile(r"(volume|snapshot|image|copy)-[0-9a-f]{8}-[0-9a-f-]+")
_QUIET = "--no-progress"
_CALLS_AT_ONCE = 8


class Ceph:
    shares_blocks = True

    def __init__(self, access: CephAccess) -> None:
        self._client = Client(access)
        self._rbd = self._client.rbd
        self._pool = access.pool

    @staticmethod
    def temporary_name(purpose: str) -> str:
        """`disks` leaves it out, and `tidy` removes it once it is old."""
        return _temporary_name(purpose)

    def capacity(self) -> Capacity:
        self._find(_OURS + "absent")  # Only an OSD can say so, and the monitors answer without any.
        return self._client.capacity()

    def disks(self) -> dict[str, int]:
        whole = (each for each in self._listing() if "snapshot" not in each)
        return {each["image"]: each["size"] for each in whole if not each["image"].startswith(_OURS)}

    def has_clients(self, names: Sequence[str]) -> bool:
        """Ceph forgets a client `osd_client_watch_timeout` after it last heard from it: 30 s by default."""
        for first in range(0, len(names), _CALLS_AT_ONCE):
            with ExitStack() as running:
                calls = [
                    running.enter_context(self._client.start_rbd("status", name, "--format=json"))
                    for name in names[first : first + _CALLS_AT_ONCE]
                ]
                for finish in calls:
                    with ignoring(ENOENT):
                        if json.loads(finish())["watchers"]:
                            return True
        return False

    def create(self, name: str, size: int) -> None:
        with ignoring(EEXIST):
            self._create(name, size)
            return
        try:
            self.grow(name, size)
        except NoSuchDisk:  # A create was cut short, and left a name with no image behind it.
            self.delete(name)
            self._create(name, size)

    def import_image(self, name: str, image: Path, disk_format: str, size: int) -> None:
        size = programs.whole_sectors(size)
        if self._find(name):
            self.grow(name, size)
            return
        with self._temporary(name) as part:
            self._create(part, size)
            self._client.qemu_img(part, partial(programs.import_command, image, disk_format), needs_room=True)
            if name.startswith(IMAGE_PREFIX):
                self._rbd("snap", "create", _QUIET, f"{part}@{_BASE}", needs_room=True)
            self._publish(part, name, size)

    def clone(self, source: str, name: str, size: int) -> None:
        if source.startswith(IMAGE_PREFIX):
            with ignoring(ENOENT), self._temporary(name) as part:
                self._rbd("clone", f"{source}@{_BASE}", self._in_pool(part), needs_room=True)
                self._resize(part, size)
                self._publish(part, name, size)
                return
        with ignoring(ENOENT):
            self._clone_present_data(source, name, size)
            return
        if self._find(name):
            self.grow(name, size)
            return
        if self._find(source):
            raise StorageError(f"The half-made clone of {source} was removed.")
        raise NoSuchDisk(f"There is no image {source}.")

    def rename(self, source: str, name: str) -> None:
        with ignoring(ENOENT):
            with ignoring(EEXIST):
                self._client.rename(source, name)
            return
        if not self._find(name):
            raise NoSuchDisk(f"There is no image {source}.")

    def grow(self, name: str, size: int) -> None:
        with ignoring(ENOENT):
            self._resize(name, size)
            return
        raise NoSuchDisk(f"There is no image {name}.")

    def export(self, name: str, target: Path, disk_format: str, check_size: SizeCheck) -> None:
        if not self._find(name):
            raise NoSuchDisk(f"There is no image {name}.")
        command = partial(programs.export_command, target=target, disk_format=disk_format)
        self._client.qemu_img(name, command, needs_room=False, watch=programs.size_watch(target, check_size))

    def delete(self, name: str) -> None:
        """An image that a client has open, or that has an operator's snapshots, waits in the trash."""
        with ignoring(ENOENT):
            with ignoring(EBUSY, ENOTEMPTY):
                self._remove(name)
                return
            self._client.rename(name, marked := _DELETED + token_hex(8))  # So that `tidy` knows whose it is.
            self._rbd("trash", "move", marked, needs_room=True)
            return
        if self._find(name):  # rbd also says "No such file" when its own move to the trash has failed.
            raise StorageError(f"rbd failed to remove the image {name}.")

    def tidy(self) -> None:
        for each in self._listing():
            with ignoring(ENOENT, EBUSY, ENOTEMPTY):
                if "snapshot" in each:
                    if _is_abandoned(each["snapshot"]):
                        self._remove_snapshot(each["image"], each["snapshot"])
                elif each["image"].startswith(_DELETED) or self._is_left_over(each):
                    self._remove(each["image"])
        for each in self._client.read("trash", "list", "--all", "--long", bulk=True):
            # Ceph itself put the others there, in the course of an `rbd remove`.
            was_removed = each["source"] in ("USER_PARENT", "REMOVING") and _DISK.fullmatch(each["name"])
            if was_removed or each["name"].startswith(_OURS):
                with ignoring(ENOENT, EBUSY, ENOTEMPTY):
                    self._rbd("trash", "remove", _QUIET, each["id"], bulk=True)

    def _clone_present_data(self, source: str, name: str, size: int) -> None:
        start, snapshot = self._client.start_rbd, f"{source}@{_temporary_name(name)}"
        self._rbd("snap", "create", _QUIET, snapshot, needs_room=True)
        with self._temporary(name, snapshot) as part:
            with start("clone", snapshot, self._in_pool(part), needs_room=True) as finish_clone:
                original = self._client.read("info", snapshot)
                depth = self._depth(original)
                finish_clone()
            if original["size"] < size:
                self._resize(part, size)
            with start("snap", "remove", _QUIET, snapshot) as finish_removal:
                self._publish(part, name, size)
                with ignoring(ENOENT):
                    finish_removal()
        if depth >= MAX_DEPTH:
            # The source and not the clone, so that its next clones need no flattening of their own.
            with ignoring(EINVAL, ENOENT):  # Another worker has flattened it, or deleted it.
                self._rbd("flatten", _QUIET, source, bulk=True, needs_room=True)

    def _depth(self, image: dict[str, Any]) -> int:
        depth = 0
        with ignoring(ENOENT):  # An ancestor has just been flattened away.
            while parent := image.get("parent"):
                depth += 1
                if depth >= MAX_DEPTH or parent["image"].startswith(IMAGE_PREFIX):
                    break
                image = self._client.read("info", f"--image-id={parent['id']}")
        return depth

    @contextmanager
    def _temporary(self, name: str, snapshot: str | None = None) -> Iterator[str]:
        """A name to work under. If the cluster refuses, what was made goes at once, or else in `tidy`."""
        part = _temporary_name(name)
        try:
            yield part
        except Refused:
            with suppress(StorageError):
                if not self._is_half_renamed(part, name):
                    self.delete(part)
                if snapshot:
                    self._rbd("snap", "remove", _QUIET, snapshot)
            raise

    def _publish(self, part: str, name: str, size: int) -> None:
        with ignoring(EEXIST):
            self._client.rename(part, name)
            return
        self.delete(part)
        self.grow(name, size)

    def _is_left_over(self, image: dict[str, Any]) -> bool:
        """A long import is safe too: Ceph removes no image that is open."""
        name = image["image"]
        found = _TEMPORARY.fullmatch(name)
        return bool(found and _is_abandoned(name) and not self._is_half_renamed(name, found["target"]))

    def _is_half_renamed(self, part: str, name: str) -> bool:
        """A rename that is cut short leaves one image with both names."""
        old = self._find(part)
        new = old and self._find(name)
        return bool(old and new and old["id"] == new["id"])

    def _remove(self, name: str) -> None:
        with ignoring(ENOTEMPTY):
            self._rbd("remove", _QUIET, name, bulk=True)
            return
        for snapshot in self._client.read("snap", "list", name):
            if snapshot["name"].startswith(_OURS):
                self._remove_snapshot(name, snapshot["name"])
        self._rbd("remove", _QUIET, name, bulk=True)

    def _remove_snapshot(self, image: str, snapshot: str) -> None:
        with ignoring(ENOENT):
            self._rbd("snap", "remove", _QUIET, f"{image}@{snapshot}", bulk=True)

    def _create(self, name: str, size: int) -> None:
        self._rbd("create", f"--size={size}B", name, needs_room=True)

    def _resize(self, name: str, size: int) -> None:
        try:
            self._rbd("resize", _QUIET, f"--size={size}B", name, needs_room=True)
        except Refused as refusal:
            if refusal.number != EINVAL or self._client.read("info", name)["size"] < size:
                raise

    def _find(self, name: str) -> dict[str, Any] | None:
        with ignoring(ENOENT):
            return dict(self._client.read("info", name))
        return None

    def _listing(self) -> list[dict[str, Any]]:
        """Each image, and each of its snapshots."""
        return list(self._client.read("list", "--long", bulk=True))

    def _in_pool(self, name: str) -> str:
        """`--pool` is only the source's."""
        return f"{self._pool}/{name}"


def _temporary_name(target: str) -> str:
    return f"{_OURS}part-{int(time.time())}-{token_hex(4)}-{target}"


def _is_abandoned(name: str) -> bool:
    found = _TEMPORARY.fullmatch(name)
    return bool(found and time.time() - int(found["made"]) > programs.ABANDONED_SECONDS)

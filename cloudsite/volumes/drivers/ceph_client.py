"""Call Ceph's programs for one pool, and turn their failures into ours.

They read their whole configuration, with the key, from a file that exists only in memory. So the key is in no
argument, variable or file on disk, and nothing in /etc/ceph matters.
"""

import errno
import json
import os
import re
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from typing import Any

from cloudsite.volumes.drivers.errors import BackendDown, BackendFull, StorageError
from cloudsite.volumes.drivers.programs import TIMEOUT, Child, Result, Watch
from cloudsite.volumes.drivers.protocol import Capacity, CephAccess

# The features are layering, exclusive-lock, object-map, fast-diff and deep-flatten.
_CONFIGURATION = """\
[global]
mon host = {monitors}
key = {key}
keyring = /dev/null
admin socket =
log file =
client mount timeout = {seconds}
rados mon op timeout = {seconds}
rados osd op timeout = {seconds}
rbd default features = 61
rbd default clone format = 2
rbd move parent to trash on remove = true
"""
_CAUSES = {
    "error opening pool": "It has no pool named {pool}.",
    "handle_auth_bad_method": "It refused the key of client.{user}.",
    "Operation not permitted": "It refused client.{user}, who needs `profile rbd` on monitors and the pool.",
    "Permission denied": "It refused client.{user}, who needs `profile rbd` on monitors and the pool.",
    "Unknown driver 'rbd'": "qemu-img cannot reach Ceph. Install qemu-block-extra.",
    "connect to the cluster": "No monitor answers at {monitors}.",
    "error connecting": "No monitor answers at {monitors}.",
    "timed out": "It did not answer in time.",
    "transport endpoint shutdown": "It has blocked this client.",
}
_LOST_RENAME = "RenameRequest: image already exists"
_LOG_PREFIX = re.compile(r"\d{4}-\d\d-\d\dT\S+ \S+ +-?\d+ ")
_FIRST_LOOK_SECONDS, _LOOK_SECONDS = 2.0, 10.0

Pending = Callable[[], str]
"""Waits for a program, and returns what it printed."""


class Refused(StorageError):
    """The cluster answered, and `rbd` failed with this error number."""

    def __init__(self, detail: str, number: int) -> None:
        super().__init__(detail)
        self.number = number


@contextmanager
def ignoring(*numbers: int) -> Iterator[None]:
    try:
        yield
    except Refused as refusal:
        if refusal.number not in numbers:
            raise


class Client:
    def __init__(self, access: CephAccess) -> None:
        self._access = access

    def rbd(self, *arguments: str, bulk: bool = False, needs_room: bool = False) -> str:
        with self.start_rbd(*arguments, bulk=bulk, needs_room=needs_room) as finish:
            return finish()

    def read(self, *arguments: str, bulk: bool = False) -> Any:
        return json.loads(self.rbd(*arguments, "--format=json", bulk=bulk))

    def rename(self, source: str, name: str) -> None:
        """Of two renames to one name at once, one changes nothing, succeeds, and says so only in its log."""
        logging = ("--debug-rbd=1", "--log-to-stderr=true")
        self.rbd("rename", *logging, source, f"{self._access.pool}/{name}", needs_room=True)

    def start_rbd(
        self, *arguments: str, bulk: bool = False, needs_room: bool = False
    ) -> AbstractContextManager[Pending]:
        """A call's time goes mostly into starting and connecting, so a caller may overlap two."""
        command = ["rbd", f"--id={self._access.user}", f"--pool={self._access.pool}", *arguments]
        return self._start(lambda conf: [*command, f"--conf={conf}"], bulk, needs_room)

    def qemu_img(
        self,
        image: str,
        command: Callable[[dict[str, Any]], list[str]],
        *,
        needs_room: bool,
        watch: Watch | None = None,
    ) -> None:
        """`command` is given QEMU's options for the image."""
        options = {"driver": "rbd", "pool": self._access.pool, "image": image, "user": self._access.user}
        with self._start(lambda conf: command({**options, "conf": conf}), True, needs_room, watch) as finish:
            finish()

    def capacity(self) -> Capacity:
        """As the monitors last heard it, within the pool's quotas."""
        command = ["ceph", f"--id={self._access.user}", "df", "detail", "--format=json"]
        with self._start(lambda conf: [*command, f"--conf={conf}"], False, False) as finish:
            pools = {each["name"]: each["stats"] for each in json.loads(finish())["pools"]}
        if (pool := pools.get(self._access.pool)) is None:
            raise BackendDown(
                f"It has no figures for the pool {self._access.pool}. "
                "If the pool is new, try again in a few seconds. If not, check that ceph-mgr runs."
            )
        total = pool["stored"] + pool["max_avail"]
        total = min(total, pool["quota_bytes"] or total)
        has_all_its_objects = 0 < pool["quota_objects"] <= pool["objects"]
        return Capacity(total, 0 if has_all_its_objects else max(total - pool["stored"], 0))

    @contextmanager
    def _start(
        self, command: Callable[[str], list[str]], bulk: bool, needs_room: bool, watch: Watch | None = None
    ) -> Iterator[Pending]:
        """A program that `needs_room` is watched for that instead."""
        with open(os.memfd_create("ceph.conf"), "w") as file:
            # Ceph gives up a little before we would, since it can say why.
            seconds = max(int(TIMEOUT.value * 0.8), 1)
            monitors = ",".join(self._access.monitors)
            file.write(_CONFIGURATION.format(monitors=monitors, key=self._access.key, seconds=seconds))
            file.flush()
            words = command(f"/proc/self/fd/{file.fileno()}")
            with Child(words, bulk=bulk, pass_fds=[file.fileno()]) as child:
                yield lambda: self._output(
                    child.wait(self._room_watcher() if needs_room else watch), needs_room
                )

    def _room_watcher(self) -> Watch:
        """A write to a full pool does not fail. It waits for room, and says nothing."""
        due = _FIRST_LOOK_SECONDS

        def look(seconds: float) -> None:
            nonlocal due
            if seconds >= due:
                due = seconds + min(seconds, _LOOK_SECONDS)
                with suppress(BackendDown):
                    if not self.capacity().free:
                        raise BackendFull(f"The pool {self._access.pool} is full, or has reached its quota.")

        return look

    def _output(self, result: Result, needs_room: bool) -> str:
        if _LOST_RENAME in result.errors:
            raise Refused("The name is taken.", errno.EEXIST)
        if result.status == 0:
            return result.output
        said = _LOG_PREFIX.sub("", result.errors.replace(self._access.key, "(the key)"))
        lines = list(dict.fromkeys(filter(None, map(str.strip, said.splitlines()))))
        detail = " ".join(lines[-2:]) or f"The program ended with status {result.status}."
        for sign, cause in _CAUSES.items():
            if sign in said:
                pool, user, monitors = self._access.pool, self._access.user, ", ".join(self._access.monitors)
                raise BackendDown(f"{cause.format(pool=pool, user=user, monitors=monitors)} ({detail})")
        no_room = any(os.strerror(number) in said for number in (errno.ENOSPC, errno.EDQUOT))
        if no_room and (needs_room or "librbd" in said):  # Otherwise it is the disk that an export goes to.
            raise BackendFull(detail)
        if result.status == errno.ENOENT and result.output.startswith("["):
            return result.output  # A list, which lacks an image that was deleted meanwhile.
        raise Refused(detail, result.status)

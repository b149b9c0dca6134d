"""One process's place in the fleet: admission, heartbeat and leaving."""

import logging
import os
import signal
import socket
import threading
import uuid
from collections.abc import Sequence

from django.db import connections
from django.db.models.functions import Now

from cloudsite.core import microversions
from cloudsite.core.db import CONTROL, DatabaseUnavailable, locked
from cloudsite.core.errors import Conflict
from cloudsite.core.fleet import members
from cloudsite.core.fleet.models import CloudRelease, Process, Role
from cloudsite.core.fleet.release import RELEASE
from cloudsite.core.operations import workflow

log = logging.getLogger(__name__)

ADMISSION_LOCK = "fleet"
"""Held while a process joins. Whoever changes `CloudRelease` takes it too, and so sees every member."""


def join(role: str, name: str | None = None, databases: Sequence[str] | None = None) -> "Membership":
    """Enter this process, or refuse if its release cannot run here. Call it after any fork."""
    membership = Membership(name or f"{role}@{socket.gethostname()}:{os.getpid()}", Role(role), databases)
    membership.enter()
    threading.Thread(target=membership.keep_alive, name="heartbeat", daemon=True).start()
    return membership


def check_admission() -> None:
    has_tables = CloudRelease._meta.db_table in connections[CONTROL].introspection.table_names()
    cloud = CloudRelease.objects.first() if has_tables else None
    ours = f"This is release {RELEASE}"
    if cloud is None:
        raise Conflict("The control database has no tables yet. Run `upgrade expand` first.")
    if cloud.expanded < RELEASE:
        raise Conflict(f"{ours}, but the schema is release {cloud.expanded}'s. Run `upgrade expand` first.")
    if cloud.finalized > RELEASE:
        raise Conflict(f"{ours}, but the upgrade to release {cloud.finalized} is final. Run that release.")
    if cloud.expanded > RELEASE + 1:
        raise Conflict(f"{ours}, too old for the schema of release {cloud.expanded}. Run that release.")
    if far := members.live().exclude(release__range=(RELEASE - 1, RELEASE + 1)).first():
        raise Conflict(f"{ours}, but {far.name} runs release {far.release}. Only neighbours run together.")


class Membership:
    def __init__(self, name: str, role: Role, databases: Sequence[str] | None) -> None:
        self.name = name
        self.role = role
        self.databases = None if databases is None else list(databases)
        self.incarnation = uuid.uuid4()
        self._left = threading.Event()

    def enter(self) -> None:
        with locked(CONTROL, ADMISSION_LOCK):
            check_admission()
            Process.objects.update_or_create(
                name=self.name,
                defaults={
                    "incarnation": self.incarnation,
                    "role": self.role,
                    "host": socket.gethostname(),
                    "databases": self.databases,
                    "release": RELEASE,
                    "kinds": sorted(workflow.kinds),
                    "api_maxima": {name: list(each.newest) for name, each in microversions.declared.items()},
                    "started_at": Now(),
                    "heartbeat_at": Now(),
                },
            )
        members.refresh()

    def leave(self) -> None:
        self._left.set()
        try:
            Process.objects.filter(name=self.name, incarnation=self.incarnation).delete()
        except DatabaseUnavailable:
            log.warning("%s could not leave the fleet, and will count as down shortly", self.name)

    def keep_alive(self) -> None:
        while not self._left.wait(members.HEARTBEAT.value):
            try:
                self.beat()
            except DatabaseUnavailable as error:
                log.warning("%s missed a heartbeat: %s", self.name, error)
            except Conflict as refusal:
                log.error("%s is stopping. %s", self.name, refusal)
                os.kill(os.getpid(), signal.SIGTERM)
                break
            except Exception:
                log.exception("%s missed a heartbeat", self.name)
        connections.close_all()

    def beat(self) -> None:
        if members.live().filter(name=self.name, incarnation=self.incarnation).update(heartbeat_at=Now()):
            members.refresh()
        elif members.live().filter(name=self.name).exists():
            raise Conflict("Another process has started under its name. Give each worker its own --name.")
        elif not self._left.is_set():
            self.enter()  # It counted as down, so the cloud may have moved on without it.

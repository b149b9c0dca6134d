"""What `up` does to the databases before anything serves: tables, cells and first data."""

import time
from argparse import ArgumentParser
from collections.abc import Callable
from pathlib import PurePath
from typing import Any
from urllib.parse import urlsplit

from django.conf import settings

from baremetal import seed as baremetal
from cloudsite import environment
from cloudsite.core import db, policy, secrets
from cloudsite.core.db import cells, new_cells, schema
from cloudsite.core.errors import CloudError
from cloudsite.core.fleet import members
from cloudsite.core.fleet.release import RELEASE
from cloudsite.core.management import CloudCommand, CommandError
from cloudsite.core.operations import actions as operations
from cloudsite.core.policy import SYSTEM
from cloudsite.identity import seed as identity
from cloudsite.identity.models import Project
from cloudsite.images import seed as images
from cloudsite.local import devstack, tempest_conf, volume_folder
from cloudsite.local.folder import REAL_HOST, Folder, write_private
from cloudsite.local.services import WARNING
from cloudsite.network import backend
from cloudsite.network import seed as network
from cloudsite.network.workflows.sync import SyncOvn
from cloudsite.volumes import seed as volumes
from compute import seed as compute
from compute.store import simulated_bmcs
from migrations_plan import gates
from migrations_plan.actions.steps import expand, finalize
from migrations_plan.gates import Blocked
from migrations_plan.store import cloud_state


class Command(CloudCommand):
    help = "Bring a local cloud's tables and first data up to date. `up` runs this by itself."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--libvirt", metavar="URI", help="A real host to add to the first cell.")
        parser.add_argument("--allow-unprotected", action="store_true", help="As in `host add`.")
        parser.add_argument("--url", help="Where the cloud will listen, for its tempest.conf.")

    def handle(
        self, *args: Any, libvirt: str | None, allow_unprotected: bool, url: str | None, **options: Any
    ) -> None:
        self.folder = Folder(environment.directory())
        if (cloud := self.folder.read_cloud()) is None:
            raise CommandError(f"{self.folder.path} holds no local cloud. Start one with `up`.")
        self.cloud = cloud
        if settings.POLICY_FILE:
            for warning in policy.check_file(settings.POLICY_FILE).warnings:
                self._warn(warning)
        self._once("control", schema.create, db.CONTROL)
        for name in (db.CELL0, *self.cloud.cell_names):
            self._once(name, self._add_cell, name)
        answering = self._expand()
        self._seed(answering)
        self._finalize()
        self._fit_bmcs(answering)
        if cloud.devstack:
            self._seed_devstack()
        if cloud.devstack and url:
            sections = devstack.tempest_sections(self.folder, cloud, url)
            write_private(self.folder.tempest_conf, tempest_conf.text(sections))
        if libvirt is not None:
            _find_chassis()
            host = compute.seed_real_host(cloud.cell_names[0], libvirt, allow_unprotected=allow_unprotected)
            self._once(REAL_HOST, lambda: None)
            for warning in host.warnings or ():
                self._warn(f"{host.name}: {warning}")
            try:
                self._once("volume folder", self._add_volume_folder)
            except CloudError as refusal:
                advice = volume_folder.advice(self.folder.volumes)
                self._warn(
                    f"The cloud has no storage for volumes. {' '.join(refusal.message.split())} {advice}"
                )

    def _add_volume_folder(self) -> None:
        if compute.needs_storage():
            volume_folder.make(self.folder.volumes)
            compute.seed_directory(str(self.folder.volumes))

    def _warn(self, text: str) -> None:
        """`up` picks these lines out of the log, and shows them."""
        self.stdout.write(WARNING + " ".join(text.splitlines()))

    def _once(self, step: str, action: Callable[..., object], *arguments: object) -> None:
        """A step is recorded after it is done, so each must be safe to do twice."""
        if step not in self.cloud.seeded:
            action(*arguments)
            self.cloud.seeded.append(step)
            self.folder.write_cloud(self.cloud)

    def _add_cell(self, name: str) -> None:
        if name not in cells.names():
            new_cells.register(name, self.folder.database_url(self.cloud, name))

    def _expand(self) -> list[str]:
        """Bring every schema up to date. Returns the databases that answered."""
        for name in cells.names():
            if name in self.cloud.database_names:
                self._follow_move(name)
        _wait_for_killed_processes()
        outcomes = list(expand(SYSTEM, offline=True))
        for outcome in outcomes:
            if outcome.trouble:
                self._warn(f"The cloud starts without {outcome.database}. {outcome.trouble}")
        return [outcome.database for outcome in outcomes if not outcome.trouble]

    def _finalize(self) -> None:
        """`up` is the whole fleet, so there is no old process to wait for."""
        reached = cloud_state.progress()
        if reached and reached.converted < RELEASE:
            try:
                finalize(SYSTEM)
            except Blocked as blocked:
                self._warn(f"{blocked.message}\nThe next start tries again.")

    def _fit_bmcs(self, answering: list[str]) -> None:
        members.refresh()  # Linking needs the upgrade to be final, which it may just have become.
        for cell in cells.names() if simulated_bmcs.is_on() else ():
            if cell in answering and cell != db.CELL0:
                self._once(f"BMCs in {cell}", compute.seed_bmcs, cell)

    def _follow_move(self, name: str) -> None:
        """Since the last run, the folder may have been moved or a cluster's port taken."""
        url = self.folder.database_url(self.cloud, name)
        if _fingerprint(url) == _fingerprint(secrets.decrypt(cells.find(name).sealed_url)):
            cells.move(name, url)

    def _seed(self, answering: list[str]) -> None:
        """Each app's first data."""
        self._once("identity", identity.seed, self.cloud.admin_password, self.cloud.member_password)
        self._once("flavors", compute.seed_flavors)
        self._once("images", lambda: images.seed(_admin_project()))
        self._once("network", _seed_networks)
        self._once("baremetal", baremetal.seed)
        count = self.cloud.hosts
        if count:
            self._once("volumes", volumes.seed)
        for cell in self.cloud.cell_names:
            if cell in answering:
                self._once(f"{count} hosts in {cell}", compute.seed_hosts, cell, count)

    def _seed_devstack(self) -> None:
        """The cloud may be in use. A step that its data stands in the way of is tried at the next start."""
        steps: dict[str, Callable[[], None]] = {
            "admin of demo": devstack.seed_admin,
            "second user": lambda: devstack.seed_alt_user(self.cloud.alt_password),
            "flavors": devstack.seed_flavors,
            "image": devstack.seed_image,
            "networks": devstack.seed_networks,
        }
        for name, step in steps.items():
            try:
                self._once(f"DevStack's {name}", step)
            except CloudError as refusal:
                self._warn(f"The cloud starts without DevStack's {name}. {refusal.message}")


def _wait_for_killed_processes() -> None:
    """They count as live for a while, and a cloud that is behind is expanded only once none is."""
    reached = cloud_state.progress()
    if reached and gates.is_behind(reached):
        gives_up_at = time.monotonic() + members.DOWN_AFTER.value
        while cloud_state.processes() and time.monotonic() < gives_up_at:
            time.sleep(0.2)


def _find_chassis() -> None:
    """No worker runs yet, and the host can join OVN only once its chassis is on record."""
    if backend.uses_ovn():
        operations.run_now(operations.start(SyncOvn, SyncOvn.kind, database=db.CONTROL, key=SyncOvn.kind))


def _seed_networks() -> None:
    (network.seed_public if backend.can_route() else network.seed)(_admin_project())


def _admin_project() -> str:
    return Project.objects.get(name="admin").id


def _fingerprint(url: str) -> tuple[str | None, tuple[str, ...]]:
    """What a move leaves alone. A cell that the operator has pointed elsewhere differs in it."""
    parts = urlsplit(url)
    return parts.password, PurePath(parts.path).parts[-2:]

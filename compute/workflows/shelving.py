"""Shelve, offload and unshelve.

A shelved server's root disk is in an image, unless it is a volume. Once offloaded it has no host, guest or
claim, and keeps only its quota, its volumes and its ports, which are bound nowhere. It comes back in the
same cell.
"""

import base64
from contextlib import suppress
from dataclasses import replace

from django.utils import timezone

from cloudsite.core.db import CONTROL, transaction
from cloudsite.core.operations.workflow import Abort, Next, step
from cloudsite.core.policy import SYSTEM
from cloudsite.images import service as images
from cloudsite.network import service as network
from cloudsite.volumes import service as volumes
from compute import hardware, scheduler, states
from compute.drivers import DriverError, UnusableImage
from compute.drivers.machine import Firmware
from compute.models import Host, RequestSpec
from compute.states import Power, State
from compute.store import holdings, mappings, stale_guests, zones
from compute.store.drivers import driver_for
from compute.store.holdings import claim
from compute.store.servers import update_server
from compute.workflows import disks
from compute.workflows.server import BUILD_SECONDS, POLL, ServerWorkflow, guest_of
from compute.workflows.snapshots import ImagingWorkflow
from compute.workflows.spawning import PortsStayedDown, Spawning

_OFF_THE_SHELF = {"shelf_image_id": None, "shelf_variables": None}


class _Shelving(ServerWorkflow):
    def require_image(self) -> None:
        if not self.server.boots_from_volume:
            images.bootable(SYSTEM, str(self.server.shelf_image_id))

    def unbind(self) -> None:
        with transaction(CONTROL):
            if self.may_write_control():
                holdings.unbind(self.subject)
                if self.server.host and network.is_ovn_host(self.server.host):
                    mappings.update_spec(self.server.uuid, shelved_from_ovn=True)


class Offload(_Shelving):
    kind = "compute.offload"
    transition = states.OFFLOAD
    event = "compute_shelve_offload_instance"

    @step
    def check_image(self) -> Next:
        """The guest's disk is about to go, and the image's owner may have deleted that."""
        self.require_image()
        return self.goto(self.leave_host)

    @step(committed=True)
    def leave_host(self) -> Next:
        if not self.host.is_down:
            is_spare = self.interrupted or disks.are_shelved(self.server)
            if not is_spare and self.driver.observe(self.server.uuid):
                return self.goto(self.check_image)
            self.fence()
            self.driver.destroy(self.server.uuid)
        self.unbind()
        return self.conclude(
            state=State.SHELVED_OFFLOADED,
            power=Power.SHUTDOWN,
            host=None,
            availability_zone=self.server.pinned_zone,
        )


class Shelve(Offload, ImagingWorkflow):
    """Its data also says whether to `offload`. If it fails the server is left as it was, or else stopped."""

    kind = "compute.shelve"
    transition = states.SHELVE
    event = "compute_shelve_instance"

    @step
    def stop(self) -> Next:
        self.fence()
        return self.goto(self.copy) if self.stop_guest() else self.sleep(POLL)

    @step
    def copy(self) -> Next:
        if self.data["image"]:
            self.fill_image()
        variables = None
        if hardware.load(self.server.machine).firmware is Firmware.UEFI:
            variables = base64.b64encode(self.driver.uefi_variables(self.server.uuid)).decode()
        with self.transaction():
            # Even when a delete has interrupted, since that must remove the image.
            update_server(self.server, shelf_image_id=self.data["image"], shelf_variables=variables)
            if self.data["offload"]:
                return self.goto(self.check_image)
            return self.conclude(power=Power.SHUTDOWN)

    def undo(self) -> Next:
        self.fence()
        image = self.data["image"]
        if image and (self.interrupted or disks.are_on(self.host, self.server.uuid)):
            images.discard(image)
        elif image:
            images.fail_snapshot(image)  # One that is whole stays: it may be all that is left.
        if not (self.interrupted or self.host.is_down):
            with suppress(DriverError):
                if self.server.state == State.ACTIVE:
                    with suppress(Abort):
                        self.start_guest()
                guest = self.driver.observe(self.server.uuid)
                if guest and guest.power == Power.SHUTDOWN:
                    return self.give_up(state=State.STOPPED, power=Power.SHUTDOWN, **_OFF_THE_SHELF)
        return self.give_up(**_OFF_THE_SHELF)


class Unshelve(_Shelving, Spawning):
    """Its data holds the `zone` to pin the server to and the `wanted_host`. Either may be null."""

    kind = "compute.unshelve"
    transition = states.UNSHELVE
    event = "compute_unshelve_instance"
    allowed_seconds = BUILD_SECONDS
    aborts_on = (UnusableImage, PortsStayedDown)

    @step
    def place(self) -> Next:
        if self.server.host:
            return self.goto(self.start)
        for _ in range(scheduler.RACES):
            if host := claim.host_of(self.subject):
                self.data["host"] = host
                return self.goto(self.clear)
            with suppress(*scheduler.LOST_RACE):
                self._claim(self._choose())
        raise Abort("Too many servers are being placed at once. Try again.")

    @step
    def start(self) -> Next:
        self.fence()
        self.start_guest()
        return self.goto(self.finish)

    @step
    def clear(self) -> Next:
        """If that host was down at the offload it still has the old guest, which a spawn would start."""
        self.require_image()  # Or that guest is all that is left.
        self.fence()
        driver_for(self._destination()).destroy(self.server.uuid)
        return self.goto(self.spawn)

    @step
    def spawn(self) -> Next:
        zone = zones.zone_of(self.data["host"])
        guest = replace(
            guest_of(self.server),
            image_id=self.server.shelf_image_id or "",
            availability_zone=zone,
            uefi_variables=base64.b64decode(self.server.shelf_variables or ""),
        )
        self.fence()
        if waiting := self.spawn_on(self._destination(), lambda: guest):
            return waiting
        with self.transaction():
            # Even when a delete has interrupted: it must know where to look for the guest.
            update_server(
                self.server, host=self.data["host"], availability_zone=zone, pinned_zone=self.data["zone"]
            )
            return self.goto(self.finish)

    @step(committed=True)
    def finish(self) -> Next:
        with transaction(CONTROL):
            if self.may_write_control():
                mappings.update_spec(self.server.uuid, availability_zone=self.data["zone"])
        image = self.server.shelf_image_id
        if image and (self.interrupted or disks.are_on(self.find_host(self.server.host), self.server.uuid)):
            images.discard(image)  # If not, it stays as an image of its owner's.
        return self.conclude(power=Power.RUNNING, launched_at=timezone.now(), **_OFF_THE_SHELF)

    def undo(self) -> Next:
        if not self.server.host:
            if host := self.find_host(self.data.get("host")):
                is_spare = disks.are_shelved(self.server)
                self.withdraw_from(host, is_spare=is_spare, may_run=self.is_at(self.spawn))
            self.unbind()
        elif self.is_at(self.start) and not (self.interrupted or self.host_obeys(self._stop_again)):
            stale_guests.note(self.server, self.host)
        return self.give_up()

    def _stop_again(self) -> None:
        """An offload would discard whatever the guest went on to write."""
        self.driver.power_off(self.server.uuid)

    def _destination(self) -> Host:
        return Host.objects.get(name=self.data["host"])

    def _choose(self) -> scheduler.Decision:
        spec = RequestSpec.objects.get(pk=self.server.uuid)
        spec.availability_zone = self.data["zone"]
        wanted = self.find_host(self.data["wanted_host"])
        if self.data["wanted_host"] and wanted is None:
            raise Abort("No valid host was found. The requested host has been removed.")
        request = scheduler.request_for(spec, cell=self.database, host=wanted.uuid if wanted else None)
        request = scheduler.without(request, scheduler.unfit_to_receive(spec))
        request = scheduler.reaching(request, volumes.backends_of(self.subject))
        decision = scheduler.choose(request, scheduler.rules_for(spec), closed_cells_too=True)
        if not decision.choices:
            raise Abort(decision.refusal)
        return decision

    def _claim(self, decision: scheduler.Decision) -> None:
        [choice] = decision.choices
        with transaction(CONTROL):
            if not self.may_write_control(once=True):
                raise Abort("Its claim was given up meanwhile.")
            decision.confirm()
            holdings.bind(self.assignment(choice))

"""The agent's three jobs: to inspect a machine, to write an image to it, and to erase it."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any

from baremetal import disks, image_source, sealing
from baremetal.disks import Disk
from baremetal.drivers import agent_commands, agent_logs
from baremetal.drivers.agent import Command
from baremetal.drivers.protocol import Inventory
from baremetal.image_source import Source
from baremetal.models import Node
from baremetal.states import Erasure, Power
from baremetal.store import agents, erasure, provisioning, records
from baremetal.workflows.agent import AgentWork
from cloudsite.core.operations.workflow import Abort, Next, step

CONFIG_DRIVE_BYTES = 65 * 2**20
"""The agent gives it a partition of 64 MiB, after the image."""


class DiskWork(AgentWork):
    @property
    def skip_list(self) -> list[disks.Hints]:
        return disks.skip_list(self.node.properties)  # The first step has checked it.

    @cached_property
    def usable(self) -> list[Disk]:
        return disks.usable(self.report.disks, self.skip_list)

    @property
    def spared(self) -> list[Disk]:
        return [disk for disk in self.report.disks if disk not in self.usable]

    def remember_disks(self, node: Node) -> None:
        """Call it in a transaction."""
        known = erasure.known_disks(node)
        if new := disks.missing([disk for disk in self.usable if not disk.is_software_raid], known):
            erasure.know_disks(node, [*known, *new])

    def root_hints(self) -> disks.Hints:
        try:
            return disks.root_hints(self.node.properties, self.node.instance_info)
        except ValueError as error:
            raise Abort(str(error)) from None


class InspectWithAgent(DiskWork):
    kind = provisioning.INSPECT_WITH_AGENT
    has_commands = False

    def conclude(self) -> Next:
        properties = dict(self.report.properties)
        if root := disks.root(self.usable, self.root_hints()):
            properties["local_gb"] = root.size // disks.GIB
        with self.finishing() as node:
            found = Inventory(properties, tuple(self.report.mac_addresses))
            provisioning.record_inventory(node, found, forget_disks=self.data.get("forget_disks", False))
            self.remember_disks(node)
            return self.done()


class WriteImage(DiskWork):
    kind = provisioning.WRITE_IMAGE
    power_off = AgentWork.power_off  # Work begins at its class's first step.

    def commands(self, done: Collection[str]) -> Iterator[Command]:
        if agent_commands.WRITE_STEP not in done:
            yield self._writing()
        if self.report.is_uefi:
            yield agent_commands.add_uefi_entry()
        yield agent_commands.flush()

    def _writing(self) -> Command:
        with self.transaction():
            self.node = records.for_update(self.node)
            agents.fix_root_hints(self.node)
            self.remember_disks(self.node)  # The tenant may write to any of them.
        image = Source(**self.data["image"])
        image = replace(image, url=image.url or agents.url_of(self.boot, "image"))
        given = sealing.opened(self.node, "instance_info").get("configdrive")
        root = self._root(image.disk_bytes and image.disk_bytes + CONFIG_DRIVE_BYTES * bool(given))
        defaults = {"uuid": str(self.node.instance_uuid or self.node.uuid), "name": str(self.node)}
        config_drive = image_source.packed_config_drive(given, defaults) if given else None
        return agent_commands.write_image(self.node.uuid, root, self.report.disks, image, config_drive)

    def conclude(self) -> Next:
        return self.goto(self.start_image)

    @step
    def start_image(self) -> Next:
        return self.powered(Power.ON, self.finish)

    def _root(self, least_bytes: int) -> Disk:
        hints = self.root_hints()
        # The inventory does not say which disks an array is made of.
        writable = [disk for disk in self.usable if not (disk.is_software_raid and self.spared)]
        if (root := disks.root(writable, hints)) is None:
            wanted = f"matches the root device hints {hints}" if hints else "has 4 GiB, and no hint names one"
            spared = f" On a SAN or on the skip list: {disks.listed(self.spared)}." if self.spared else ""
            has = disks.listed(writable) or "none"
            raise Abort(f"No disk {wanted}. Nothing was written. It has {has}.{spared}")
        if root.size < least_bytes:
            raise Abort(f"The disk {root} is too small: {least_bytes} bytes are needed. Nothing was written.")
        return root


class Erase(DiskWork):
    """The agent reports success for no disks, and for those that it passes over. So each is read back."""

    kind = provisioning.ERASE

    @property
    def how(self) -> Erasure:
        return Erasure(self.data["erase"])

    def commands(self, done: Collection[str]) -> Iterator[Command]:
        if gone := disks.missing(erasure.known_disks(self.node), self.report.disks):
            raise Abort(
                f"The agent cannot find {disks.listed(gone)}, which may hold a tenant's data. "
                "If that was taken out, inspect the node."
            )
        if not self.usable:
            raise Abort("The agent finds no disk to erase. If it has none, set its automated_clean to false.")
        # The agent passes over the members of an array, and reports them as erased.
        if not self.spared:
            yield agent_commands.delete_software_raid(self.node.uuid)
        elif arrays := [disk for disk in self.usable if disk.is_software_raid]:
            raise Abort(
                f"The software RAID {disks.listed(arrays)} cannot be taken apart without risk to "
                f"{disks.listed(self.spared)}, which must not be touched."
            )
        # Metadata first in any case: Linux would not notice that a disk had erased itself.
        for how in dict.fromkeys((Erasure.METADATA, self.how)):
            yield agent_commands.erase(self.node.uuid, how, self.skip_list, self.spared, self.report.disks)
        yield agent_commands.flush()
        yield agent_commands.collect_logs()

    def check(self, results: Mapping[str, Any]) -> None:
        expected = [disk for disk in self.usable if not disk.is_software_raid]
        if self.how is Erasure.EVERYTHING:
            named = results[agent_commands.ERASE_STEPS[self.how]]
            if left := [disk for disk in expected if not (isinstance(named, dict) and disk.name in named)]:
                raise Abort(f"The agent did not erase {disks.listed(left)}.")
        try:
            leftovers = agent_logs.leftovers(results[agent_commands.collect_logs().label] or "")
        except ValueError as error:
            raise Abort(f"The agent cannot show that the disks are erased. {error}") from None
        for disk in expected:
            if leftover := leftovers.get(disk.name, "has gone"):
                advice = "If no tenant can write to it, add it to properties.skip_block_devices."
                raise Abort(f"The agent passed over {disk}, which {leftover}. {advice}")

    def conclude(self) -> Next:
        erased = self.usable  # Finishing ends the boot, and its report with it.
        with self.finishing() as node:
            erasure.record(node, self.how)
            erasure.know_disks(node, erased)
            return self.done()

"""The action that creates servers.

Quota, ports, volumes, the claim and the choice of cell commit together in the control database. From then
on the server exists, whatever happens to its cell; `workflows.boot` takes it there.
"""

import re
import secrets as randomness
import unicodedata
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from datetime import timedelta
from itertools import zip_longest
from typing import Any, Literal
from uuid import UUID, uuid4

from django.utils import timezone

from cloudsite.core import secrets
from cloudsite.core.db import CELL0, CONTROL, DatabaseUnavailable, transaction
from cloudsite.core.errors import BadRequest, Conflict, Forbidden, NotFound
from cloudsite.core.operations import actions as operations
from cloudsite.core.operations.models import Operation
from cloudsite.core.policy import Caller
from cloudsite.images import service as images
from cloudsite.network import service as network
from cloudsite.volumes import service as volumes
from compute import hardware, scheduler, states
from compute.actions import block_devices, deletion, machines, server_groups
from compute.actions.block_devices import BlockDevice
from compute.models import EmbeddedFlavor, InstanceMapping, Keypair, RequestSpec
from compute.models.servers import pack_tags
from compute.policies import servers as policies
from compute.queries import flavors, keypairs, servers
from compute.scheduler.decisions import Outdated
from compute.store import holdings, mappings, quotas, zones
from compute.store.holdings.volumes import local_devices
from compute.store.server_groups import make_room
from compute.store.servers import fault
from compute.workflows.boot import Deliver, deliver_now
from compute.workflows.destinations import requested_host

MOST_AT_ONCE = 1000
DELIVERY_DELAY = 2.0
"""Seconds that workers leave to the API to deliver a server itself."""


@dataclass(frozen=True, slots=True)
class Order:
    """What a user asks for."""

    name: str
    image_id: str
    """It may be empty if a volume is the root disk."""
    flavor_id: str
    networks: Sequence[network.NetworkRequest] | Literal["auto", "none"] | None = None
    security_groups: Sequence[str] = ()
    block_devices: Sequence[BlockDevice] = ()
    min_count: int = 1
    max_count: int = 1
    zone: str | None = None
    host: str | None = None
    host_is_forced: bool = False
    """The host was named the older way, as `zone:host`, which has a policy of its own."""
    group_id: str | None = None
    hints: Mapping[str, Any] = field(default_factory=dict)
    key_name: str | None = None
    admin_password: str | None = field(default=None, repr=False)
    hostname: str | None = None
    description: str | None = None
    metadata: Mapping[str, str] = field(default_factory=dict)
    tags: Sequence[str] = ()
    user_data: str | None = field(default=None, repr=False)
    files: Mapping[str, str] = field(default_factory=dict, repr=False)
    config_drive: bool = False
    auto_disk_config: bool = False
    access_ipv4: str = ""
    access_ipv6: str = ""
    all_or_none: bool = False
    """Raise `NoRoom`, and create nothing, in place of leaving in ERROR those that no host takes."""


class NoRoom(Conflict):
    def __init__(self, decision: scheduler.Decision) -> None:
        super().__init__(decision.refusal)
        self.fitting = len(decision.choices)


@dataclass(frozen=True, slots=True)
class Booted:
    servers: list[UUID]
    reservation_id: str
    admin_password: str = field(repr=False)


def boot(caller: Caller, order: Order) -> Booted:
    """Create as many servers as quota allows between the two counts. One that no host takes is in ERROR."""
    _authorise(caller, order)
    _check_counts(order)
    quotas.check_metadata(caller.project, caller.user_id, order.metadata)
    quotas.check_files(caller.project, caller.user_id, order.files)
    quotas.check_deletes_keep_up(caller.project)
    prepared = _Boot(caller, order)
    _refuse_if_cell_down(caller)
    deliveries = prepared.commit()
    down = set()
    for delivery in deliveries:
        if delivery.data["cell"] not in down:
            try:
                deliver_now(delivery)
            except DatabaseUnavailable:
                down.add(delivery.data["cell"])  # A worker goes on with it when the cell is back.
    if any(delivery.data["cell"] != CELL0 for delivery in deliveries):
        deletion.reclaim_over_quota(caller.project, caller.user_id)
    return Booted([UUID(each.subject) for each in deliveries], prepared.reservation_id, prepared.password)


def hostname_for(name: str, server: UUID) -> str:
    """The nearest thing to the server's name that DNS allows."""
    plain = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode().lower()
    label = re.sub("[^a-z0-9-]", "", re.sub("[ _.]", "-", plain))[:63].strip("-")
    return label or f"server-{server}"


def new_password() -> str:
    return randomness.token_urlsafe(12)


def _authorise(caller: Caller, order: Order) -> None:
    caller.require(policies.CREATE)
    if order.networks and not isinstance(order.networks, str):
        caller.require(policies.CREATE_ON_NETWORK)
    if order.host:
        caller.require(policies.FORCED_HOST if order.host_is_forced else policies.REQUESTED_HOST)


def _check_counts(order: Order) -> None:
    if order.min_count > order.max_count:
        raise BadRequest("min_count must be <= max_count")
    if order.hostname and order.max_count > 1:
        raise BadRequest("A hostname fits one server only. Leave it out, or create one at a time.")


def _refuse_if_cell_down(caller: Caller) -> None:
    if not caller.may(policies.CREATE_CELL_DOWN) and (down := servers.down_cells_of(caller.project)):
        raise Forbidden(
            f"This project has servers in a cell that is down ({', '.join(down)}), and policy doesn't allow "
            f"{policies.CREATE_CELL_DOWN.name} to be performed. Try again when the cell is back."
        )


class _Boot:
    """An order, with all that it names looked up and checked."""

    def __init__(self, caller: Caller, order: Order) -> None:
        self.order = order
        self.most = order.max_count
        self.owner = self.project_id, self.user_id = caller.project, caller.user_id
        self.reservation_id = f"r-{randomness.token_hex(4)}"
        self.password = order.admin_password or new_password()
        self.flavor = usable_flavor(caller, order.flavor_id)
        root = self._plan_disks(caller)
        self.keypair = usable_keypair(caller, order.key_name)
        if order.zone:
            zones.require_zone(order.zone)
        self.spec_fields: dict[str, Any] = {
            "flavor": asdict(self.flavor),
            **root,
            "machine": self.built.get("machine"),
            "availability_zone": order.zone,
            "hints": _usable_hints(caller, order.hints),
            "server_group": server_groups.named_in_boot(caller, order.group_id),
        }
        host = None if order.host is None else requested_host(order.host).uuid
        request = scheduler.request_for(RequestSpec(**self.spec_fields), host=host)
        # Last, since a project's first plan creates its default security group, and may create a network.
        self.ports = network.plan_boot(caller, order.networks, order.security_groups)
        request = scheduler.reaching(request, self.volumes.backends)
        self.request = scheduler.without(request, scheduler.unfit_for(self.ports.wirings))
        if self.ports.fits_one_server_only and order.max_count > 1:
            raise BadRequest("A port or a fixed IP fits one server only. Create one at a time.")

    def _plan_disks(self, caller: Caller) -> dict[str, Any]:
        """Returns the request spec's fields about the root disk."""
        order, flavor = self.order, self.flavor
        image = images.bootable(caller, order.image_id) if order.image_id else None
        if wanted := block_devices.volumes_for(order.block_devices, image, flavor):
            caller.require(policies.CREATE_WITH_VOLUME)
        self.volumes = volumes.plan_boot(caller, wanted, local_devices(flavor))
        if self.volumes.fits_one_server_only and order.max_count > 1:
            raise BadRequest("A volume fits one server only. Create one at a time.")
        if image and not any(each.use.is_root for each in wanted):
            require_sized_disk(caller, flavor)
            image.check_fits(ram_mb=flavor.memory_mb, disk_gb=flavor.root_gb)
            self._plan_machine(image.properties, image)
            return {"image_id": image.id, "image_traits": required_traits(image)}
        metadata = volumes.root_image_metadata(self.volumes)
        require_memory(metadata, flavor)
        self._plan_machine(metadata, image)
        return {"image_id": "", "image_traits": _traits_in(metadata), "boots_from_volume": True}

    def _plan_machine(self, properties: Mapping[str, str], image: images.BootImage | None) -> None:
        self.built = machines.plan(self.flavor, properties)
        bus = hardware.load(self.built.get("machine")).disk_bus
        block_devices.require_bus(self.order.block_devices, image, bus)

    def commit(self) -> list[Operation]:
        for lost in range(scheduler.RACES):
            count = self._count()
            rules = scheduler.rules_for(RequestSpec(**self.spec_fields))
            with scheduler.PendingClaim() as pending_claim:
                decision = scheduler.choose(self.request, rules, count=count, pending_claim=pending_claim)
                if lost > scheduler.RACES // 2:
                    decision = decision.without_preferences()
                with suppress(*scheduler.LOST_RACE), transaction(CONTROL):
                    return self._write(count, decision)
        raise Conflict("Too many servers are being created at once. Try again.")

    def _count(self) -> int:
        """The most that quota has room for now. The transaction checks it again."""
        least, most = self.order.min_count, self.most
        if most == 1:
            return 1
        with transaction(CONTROL):
            self._check_quota(least)
            cores, ram = self.flavor.vcpus, self.flavor.memory_mb
            room = quotas.how_many_fit(*self.owner, cores=cores, ram=ram, at_most=most)
        if room > MOST_AT_ONCE:
            raise BadRequest(f"One request creates at most {MOST_AT_ONCE} servers. Lower max_count.")
        return max(room, least)

    def _check_quota(self, count: int) -> None:
        cores, ram = count * self.flavor.vcpus, count * self.flavor.memory_mb
        quotas.check(*self.owner, instances=count, cores=cores, ram=ram)

    def _write(self, count: int, decision: scheduler.Decision) -> list[Operation]:
        try:
            self._check_quota(count)
        except quotas.OverQuota:
            if count > self.order.min_count:  # Another boot took some of the room. Count again.
                raise Outdated from None
            raise
        if group := self.spec_fields["server_group"]:
            room = make_room(group, *self.owner, count, least=self.order.min_count)
            if room < count:
                self.most = room
                raise Outdated
        if self.order.all_or_none and len(decision.choices) < count:
            raise NoRoom(decision)
        decision.confirm()
        now, deliveries, placed = timezone.now(), [], []
        for index, choice in zip_longest(range(count), decision.choices):
            mapping = InstanceMapping(
                uuid=uuid4(),
                cell=choice.host.cell if choice else CELL0,
                project_id=self.project_id,
                user_id=self.user_id,
                vcpus=self.flavor.vcpus,
                memory_mb=self.flavor.memory_mb,
                created_at=now + timedelta(microseconds=index),
            )
            fields = self._server_fields(mapping.uuid, index, count)
            if choice:
                mappings.insert(RequestSpec(mapping=mapping, **self.spec_fields))
                host, zone = choice.host.name, self.order.zone or zones.zone_of(choice.host.name)
                fields |= {"host": host, "availability_zone": zone, "task": states.CREATE.task}
                assignment = holdings.Assignment(str(mapping.uuid), *self.owner, host, choice.allocations)
                placed.append(holdings.NewServer(assignment, zone, self.ports, self.volumes))
            else:
                explanation = asdict(decision.explanation) if decision.explanation else None
                mappings.insert(RequestSpec(mapping=mapping, explanation=explanation, **self.spec_fields))
                fields |= {"state": states.State.ERROR, "fault": fault(decision.refusal)}
            deliveries.append(self._queue_delivery(mapping, fields))
        if placed:
            self._reserve(placed)  # Last, since it holds the hosts' locks until the commit.
        return deliveries

    def _reserve(self, placed: Sequence[holdings.NewServer]) -> None:
        try:
            holdings.reserve(placed)
        except holdings.RanOut as shortage:
            if shortage.served < self.order.min_count:
                raise shortage.refusal from None
            self.most = shortage.served
            raise Outdated from None

    def _queue_delivery(self, mapping: InstanceMapping, fields: dict[str, Any]) -> Operation:
        data = {
            "cell": mapping.cell,
            "created_at": mapping.created_at.isoformat(),
            "server": fields,
            "has_ports": bool(self.ports.ports),
            "spawn": {
                "admin_password": secrets.encrypt(self.password),
                "one_host": bool(self.order.host),
                "has_volumes": bool(self.volumes.volumes),
            },
        }
        # The lane keeps deliveries to a hung cell from taking all of a worker's threads.
        lane = f"cell {mapping.cell}"
        return operations.start(
            Deliver, mapping.uuid, database=CONTROL, data=data, delay=DELIVERY_DELAY, lane=lane
        )

    def _server_fields(self, uuid: UUID, index: int, count: int) -> dict[str, Any]:
        order = self.order
        suffix = f"-{index + 1}" if count > 1 else ""
        name = order.name[: 255 - len(suffix)] + suffix
        return {
            "project_id": self.project_id,
            "user_id": self.user_id,
            "name": name,
            "description": order.description,
            "hostname": order.hostname or hostname_for(name, uuid),
            "metadata": dict(order.metadata),
            "packed_tags": pack_tags(order.tags),
            "reservation_id": self.reservation_id,
            "launch_index": index,
            "flavor": self.spec_fields["flavor"],
            "flavor_id": self.flavor.flavorid,
            "image_id": self.spec_fields["image_id"],
            **self.built,
            "key_name": self.keypair and self.keypair.name,
            "public_key": self.keypair and self.keypair.public_key,
            "user_data": order.user_data,
            "files": dict(order.files),
            "config_drive": order.config_drive,
            "auto_disk_config": order.auto_disk_config,
            "access_ipv4": order.access_ipv4,
            "access_ipv6": order.access_ipv6,
            "availability_zone": order.zone,
            "pinned_zone": order.zone,
        }


def required_traits(image: images.BootImage) -> list[str]:
    return _traits_in(image.properties)


def _traits_in(image_properties: Mapping[str, str]) -> list[str]:
    required = (key for key, value in image_properties.items() if value.strip().lower() == "required")
    return sorted(key.removeprefix("trait:") for key in required if key.startswith("trait:"))


def usable_flavor(caller: Caller, flavor_id: str) -> EmbeddedFlavor:
    try:
        return EmbeddedFlavor.of(flavors.find(caller, flavor_id))
    except NotFound as missing:
        raise BadRequest(missing.message) from None


def require_sized_disk(caller: Caller, flavor: EmbeddedFlavor) -> None:
    """For a server whose root disk is local."""
    if not flavor.root_gb:  # Its disk would be as large as any image, and claim nothing.
        caller.require(policies.ZERO_DISK)


def require_memory(image_metadata: Mapping[str, str], flavor: EmbeddedFlavor) -> None:
    """For a server whose root disk is a volume."""
    if flavor.memory_mb < (needed := block_devices.min_ram(image_metadata)):
        raise BadRequest(f"Flavor's memory is too small for requested image, which needs {needed} MiB.")


def usable_keypair(caller: Caller, name: str | None) -> Keypair | None:
    try:
        return keypairs.find(caller, name) if name else None
    except NotFound:
        raise BadRequest("Invalid key_name provided.") from None


def _usable_hints(caller: Caller, hints: Mapping[str, Any]) -> dict[str, list[str]]:
    """A server that the caller may not know of is replaced by an id that names nothing."""
    known = servers.known_among(caller, (each for named in hints.values() for each in named)) if hints else ()
    return {
        hint: [each if each in known else str(uuid4()) for each in named] for hint, named in hints.items()
    }

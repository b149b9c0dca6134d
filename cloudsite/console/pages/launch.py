"""Launch servers, with a volume and a floating IP if they are wanted."""

import base64
from contextlib import ExitStack
from uuid import UUID

from cloudsite.console import refusals
from cloudsite.console.dialogs import (
    MOST_CHOICES,
    Dialog,
    Done,
    choice,
    dialog,
    lines,
    number,
    only_for,
    switch,
    text,
)
from cloudsite.console.pages.floating_ips import FloatingIpChoice
from cloudsite.console.queries import launching, lists, networking, storage
from cloudsite.console.wording import amount, called, counted
from cloudsite.core.errors import CloudError, Conflict, InvalidField
from cloudsite.core.policy import Caller
from cloudsite.network import service as network
from cloudsite.network.actions import floating_ips
from cloudsite.network.models import DEFAULT_GROUP, FloatingIp
from cloudsite.volumes.queries import pools
from compute.actions import boot
from compute.actions.block_devices import BlockDevice
from compute.policies import servers as policies
from compute.queries import flavors, server_groups
from compute.store import protection

MOST_AT_ONCE = 100
NO_NETWORK = "none"
NEW_ROOT, NEW_DATA, ROOT = "new-root", "new-data", "root:"
_USER_DATA_BYTES = 49148  # With a last newline, what the API's 65,535 characters of base64 hold.


def flavor_choices(caller: Caller) -> list[tuple[str, str]]:
    sizes = sorted(flavors.search(caller, flavors.FlavorSearch()), key=lambda f: (f.memory_mb, f.vcpus))
    return [
        (f.flavorid, f"{f.name} · {f.vcpus} vCPU, {amount(f.memory_mb, 'ram')}, {f.root_gb} GB")
        for f in sizes
    ]


class UserData(Dialog):
    user_data = lines("User data", "A script or cloud-config, run at first boot.", longest=_USER_DATA_BYTES)

    def clean_user_data(self) -> str | None:
        data = self.cleaned_data["user_data"].encode()
        if len(data) > _USER_DATA_BYTES:
            self.add_error("user_data", f"It can have at most {_USER_DATA_BYTES:,} bytes.")
        return base64.b64encode(data + b"\n").decode() if data else None


@dialog("launch", policies.CREATE, "Launch server")
class Launch(FloatingIpChoice, UserData):
    submit = "Launch"
    name = text("Name")
    image = choice("Image")
    flavor = choice("Flavor")
    keypair = choice("Keypair", "For logging in with ssh. Add yours under Keypairs.", required=False)
    volume = choice("Volume", "A volume outlasts its server. The flavor's own disk does not.", required=False)
    size = only_for(
        "volume", (NEW_ROOT, NEW_DATA), number("Size in GiB", least=1, initial=10, required=False)
    )
    network = choice("Network")
    floating_ip = choice("Floating IP", "An address by which the outside reaches it.", required=False)
    count = number("How many", least=1, most=MOST_AT_ONCE, initial=1)
    group = choice("Security group", required=False)
    zone = choice("Zone", required=False)
    server_group = choice("Server group", required=False)
    protected = switch(
        "Restart it on another host if its host dies",
        "A disk that only the dead host has is then made anew from the image. "
        "A server that boots from a volume is restarted anyway.",
    )
    field_order = (
        "name",
        "image",
        "flavor",
        "keypair",
        "volume",
        "size",
        "network",
        "floating_ip",
        "count",
        "group",
        "zone",
        "server_group",
        "protected",
    )
    rare = ("count", "group", "zone", "server_group", "protected", "user_data")

    def prepare(self) -> None:
        caller = self.caller
        if caller.project_id is None:
            self.blocked = "A server belongs to a project. Choose one at the top of the page first."
            self.fields.clear()
            return
        self.about = f"In project {caller.project_name}."
        self.blocked = launching.obstacle(caller)
        lacking = "A server needs an image and a flavor. Add them under Images and Flavors first."
        self.offer_named("image", lists.bootable_images(caller, MOST_CHOICES), if_none=lacking)
        self.offer("flavor", flavor_choices(caller), if_none=lacking)
        networks = [(str(each.id), called(each)) for each in lists.usable_networks(caller)[:MOST_CHOICES]]
        self.offer("network", [*networks, (NO_NETWORK, "No network")])
        self.offer("keypair", [*launching.keypair_choices(caller), ("", "No keypair")])
        self.offer_optional("volume", "No volume", self._volumes)
        self.offer_optional("floating_ip", "No floating IP", lambda: self.floating_choices(caller.project))
        self.offer_optional("group", DEFAULT_GROUP, self._groups)
        self.offer_optional("zone", "Any zone", lambda: launching.zone_choices(caller))
        self.offer_optional("server_group", "None", self._server_groups)
        if "volume" not in self.fields:
            del self.fields["size"]

    def _volumes(self) -> list[tuple[str, str]]:
        if not any(pools.zones().values()):
            return []
        found = [
            (NEW_DATA, "Add a new, empty volume"),
            (NEW_ROOT, "Boot from a new volume, made from the image"),
        ]
        for each in storage.free_volumes(self.caller, self.caller.project)[:MOST_CHOICES]:
            found.append((str(each.pk), f"Attach {called(each)} · {each.size} GiB"))
            found += [(f"{ROOT}{each.pk}", f"Boot from {called(each)}, and not the image")] * each.bootable
        return found

    def _groups(self) -> list[tuple[str, str]]:
        own = networking.groups_of(self.caller, self.caller.project)[:MOST_CHOICES]
        return [(str(each.pk), called(each)) for each in own if each.name != DEFAULT_GROUP]

    def _server_groups(self) -> list[tuple[str, str]]:
        found = server_groups.page(self.caller, limit=MOST_CHOICES)
        return [(str(each.uuid), f"{each.name} · {each.policy}") for each in found]

    def perform(self) -> Done:
        order = self._order()
        with ExitStack() as undo:  # The addresses come first, since giving one back loses nothing.
            addresses = self._addresses(order.max_count, undo)
            try:
                servers = boot.boot(self.caller, order).servers
            except boot.NoRoom as refusal:
                raise Conflict(self._no_room(refusal)) from None
            undo.pop_all()
        made = order.name if len(servers) == 1 else counted(len(servers), "server")
        trouble = next(filter(None, list(map(self._associate, addresses, servers))), "")
        return Done(
            f"Created {made}.{trouble}", f"/servers/{servers[0]}" if len(servers) == 1 else "/servers"
        )

    def _order(self) -> boot.Order:
        given, devices = self.cleaned_data, self._devices()
        return boot.Order(
            name=given["name"],
            image_id="" if any(each.is_root for each in devices) else given["image"],
            flavor_id=given["flavor"],
            networks="none" if given["network"] == NO_NETWORK else [network.NetworkRequest(given["network"])],
            security_groups=[given["group"]] if given.get("group") else (),
            block_devices=devices,
            min_count=given["count"],
            max_count=given["count"],
            zone=given.get("zone") or None,
            group_id=given.get("server_group") or None,
            key_name=given["keypair"] or None,
            metadata={protection.KEY: "True"} if given["protected"] else {},
            user_data=given["user_data"],
            all_or_none=True,
        )

    def _devices(self) -> list[BlockDevice]:
        given = self.cleaned_data
        if not (chosen := given.get("volume")):
            return []
        if chosen not in (NEW_ROOT, NEW_DATA):
            return [
                BlockDevice("volume", source_id=chosen.removeprefix(ROOT), is_root=chosen.startswith(ROOT))
            ]
        if not given["size"]:
            raise InvalidField("size", "Give the new volume's size.")
        stem = given["name"][:250]
        if chosen == NEW_DATA:
            return [BlockDevice("blank", size=given["size"], volume_name=f"{stem}-data")]
        return [
            BlockDevice(
                "image",
                source_id=given["image"],
                size=given["size"],
                is_root=True,
                volume_name=f"{stem}-root",
            )
        ]

    def _addresses(self, count: int, undo: ExitStack) -> list[FloatingIp]:
        given = self.cleaned_data
        if not given.get("floating_ip"):
            return []
        if given["network"] == NO_NETWORK:
            raise InvalidField("floating_ip", "A server with no network can have none.")
        return self.take_floating_ips(self.caller.project, UUID(given["network"]), count, undo)

    def _associate(self, address: FloatingIp, server: UUID) -> str:
        """Returns what went wrong, if anything."""
        try:
            for interface in networking.interfaces(server):
                floating_ips.update(
                    self.caller,
                    address,
                    {"port_id": str(interface.port.pk), "fixed_ip": interface.first_ipv4},
                )
        except CloudError as error:
            return f" {address.ip} was not associated. {refusals.in_words(error, self.names)}"
        return ""

    def _no_room(self, refusal: boot.NoRoom) -> str:
        why = refusal.message.removeprefix("No valid host was found. ")
        if refusal.fitting:
            return f"There is room for only {refusal.fitting} of them, so none was launched. Ask for fewer."
        return (
            "No host can take it, so nothing was launched. Choose a smaller flavor, or ask an operator "
            f"for room.\n{why}"
        )

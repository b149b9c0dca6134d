"""What an operator can do to one node."""

from operator import attrgetter
from typing import ClassVar

from baremetal import policies
from baremetal.actions import hardware, provisioning
from baremetal.actions import nodes as actions
from baremetal.actions import parts as part_actions
from baremetal.drivers.agent_commands import ERASE_STEPS
from baremetal.drivers.protocol import WITH_AGENT
from baremetal.models import Node
from baremetal.queries import nodes, parts
from baremetal.states import Erasure, Fault, PowerAction, Provision, Verb
from baremetal.store import drivers, erasure
from baremetal.store.drivers import DRIVERS
from cloudsite.console.dialogs import (
    MOST_CHOICES,
    Dialog,
    Done,
    EditDialog,
    Item,
    choice,
    dialog,
    listed,
    password,
    text,
)
from cloudsite.console.queries import launching, lists
from cloudsite.console.screens import Visit
from cloudsite.core.db import CONTROL, transaction
from cloudsite.core.patches import Change
from cloudsite.core.policy import Caller
from compute.queries import keypairs

_POWER = {
    PowerAction.ON: "Power on",
    PowerAction.SOFT_OFF: "Shut down",
    PowerAction.OFF: "Cut the power",
    PowerAction.SOFT_REBOOT: "Reboot",
    PowerAction.REBOOT: "Power-cycle",
}
_DEPTHS = {
    Erasure.EVERYTHING: "Every byte, which can take hours",
    Erasure.METADATA: "Partition tables and signatures only, so that a tool could still read files",
}
_RETRIES: dict[str, tuple[Verb, str]] = {
    Provision.ENROLL: (Verb.MANAGE, "Its BMC is asked again whether the login works."),
    Provision.INSPECT_FAILED: (Verb.INSPECT, "It is inspected again."),
    Provision.CLEAN_FAILED: (
        Verb.PROVIDE,
        "It is cleaned again. Choose how: it does not remember what was asked.",
    ),
    Provision.ADOPT_FAILED: (Verb.ADOPT, "It is adopted again, as it runs."),
    Provision.DEPLOY_FAILED: (Verb.DEPLOY, "It is deployed again, with the same image."),
    Provision.ERROR: (Verb.TEAR_DOWN, "It is undeployed again, and then made available."),
}


def retry_of(node: Node) -> tuple[Verb | None, str] | None:
    """The verb that tries its failed work again, and that in words. A power failure needs no verb."""
    if node.fault == Fault.POWER:
        return None, "Its maintenance ends, and its BMC is asked for the power again."
    if node.provision_state == Provision.ENROLL and not node.last_error:
        return None
    return _RETRIES.get(node.provision_state)


class _OnNode(Dialog):
    find = nodes.find
    subject: Node

    def __init__(self, visit: Visit) -> None:
        super().__init__(visit)
        self.blocked = "It is busy with other work. Wait for that to end." if self.subject.locked_by else ""

    def basis(self) -> list[object]:
        return [*super().basis(), self.subject.provision_state, self.subject.instance_uuid]

    @property
    def is_off(self) -> bool:
        """Its power is not watched in maintenance, or before it is verified."""
        node = self.subject
        return (
            node.power_state == "power off"
            and not node.maintenance
            and node.provision_state != Provision.ENROLL
        )

    def power_warning(self, more: str = "") -> str:
        node, said = self.subject, "It may be running. If so, its power is cut."
        if node.power_state == "power on":
            said = "It is running. Its power is cut."
        elif self.is_off:
            said = "It is off. If it has just been switched on, its power is cut."
        if node.instance_uuid and not node.host:
            said = f"It is in use, by {str(node.instance_uuid)[:8]}. {said}"
        return f"{said} {more}".strip()

    def erasure_warning(self) -> str:
        if (depth := erasure.required(self.subject)) is None:
            return nodes.erasure_warning(self.subject)
        return f"Its disks are erased: {_DEPTHS[depth].lower()}."


@dialog("edit-node", policies.NODE_UPDATE, "Edit")
class Edit(_OnNode, EditDialog):
    name = text("Name", required=False)
    resource_class = text("Resource class", required=False, longest=80)
    traits = text("Traits", "With commas between.", required=False, longest=13000)
    description = text("Description", required=False, longest=4096)
    address = text("BMC address")
    username = text("BMC user", required=False)
    password = password("New BMC password", required=False)
    _LOGIN = ("address", "username", "password")

    def prepare(self) -> None:
        node = self.subject
        self.initial = {"traits": ", ".join(node.traits), "password": ""}
        self.initial |= {key: node.driver_info.get(f"{node.driver}_{key}") for key in ("address", "username")}
        if not DRIVERS[node.driver].needs_bmc_address:
            for key in self._LOGIN:
                del self.fields[key]

    def perform(self) -> str:
        node, changes = self.subject, self.changes
        traits = changes.pop("traits", None)
        paths = {
            key: f"/driver_info/{node.driver}_{key}" if key in self._LOGIN else f"/{key}" for key in changes
        }
        patch = [
            Change("add", paths[key], value) if value else Change("remove", paths[key])
            for key, value in changes.items()
        ]
        with transaction(CONTROL):
            if patch:
                node = actions.update(self.caller, node, patch)
            if traits is not None:
                actions.set_traits(self.caller, node, listed(traits))
        return f"Saved {node}."


@dialog("delete-node", policies.NODE_DELETE, "Delete", danger=True)
class Delete(_OnNode):
    title = "Delete node {}?"
    about = "The cloud forgets it, with its ports and its BMC's password. The machine is not touched."

    def prepare(self) -> None:
        if self.subject.host:
            self.blocked = f"It is the BMC of host {self.subject.host}. Unlink it there first."
        elif self.subject.instance_uuid:
            self.warning = "It is in use, and its allocation goes with it."

    def perform(self) -> Done:
        actions.delete(self.caller, self.subject)
        return Done(f"Deleted {self.called}.", "/nodes")


@dialog("add-port", policies.NODE_UPDATE, "Add port")
class AddPort(_OnNode):
    title = "Add a port to {}"
    address = text("MAC address", longest=17)

    def perform(self) -> str:
        port = part_actions.create_port(
            self.caller, {"node_uuid": str(self.subject.uuid), **self.cleaned_data}
        )
        return f"Added {port.address}."


@dialog("delete-port", policies.NODE_UPDATE, "Delete", danger=True)
class DeletePort(Dialog):
    find = parts.find_port
    call = attrgetter("address")
    title = "Delete the port {}?"

    def perform(self) -> str:
        part_actions.delete_port(self.caller, self.subject)
        return f"Deleted {self.called}."


@dialog("power-node", policies.NODE_UPDATE, "Power")
class Power(_OnNode):
    title = "Change the power of {}"
    submit = "Change the power"
    change = choice("Change")

    def prepare(self) -> None:
        self.about = f"Its power is {(self.subject.power_state or 'unknown').removeprefix('power ')}."
        self.offer("change", _POWER.items())

    def caution(self) -> str:
        node, action = self.subject, PowerAction(self.cleaned_data["change"])
        if action is PowerAction.ON or self.is_off:
            return ""
        what = f"every guest of host {node.host}" if node.host else "whatever runs on it"
        return f"This stops {what}" + ("." if action.is_soft else ", with no time to save anything.")

    def perform(self) -> str:
        action = PowerAction(self.cleaned_data["change"])
        hardware.set_power(self.caller, self.subject, action)
        return f"{_POWER[action]}: asked of {self.subject}."


@dialog("provide-node", policies.NODE_UPDATE, "Provide")
class Provide(_OnNode):
    title = "Make {} available?"

    def prepare(self) -> None:
        self.warning = self.power_warning(self.erasure_warning())
        self.blocked = self.blocked or nodes.erasing_problem(self.subject) or ""
        if self.subject.maintenance:
            self.blocked = "It is in maintenance. End that first."

    def perform(self) -> str:
        provisioning.make_available(self.caller, self.subject)
        return f"Making {self.subject} available."


class _Move(_OnNode):
    verb: ClassVar[Verb]
    doing: ClassVar[str]

    def perform(self) -> str:
        provisioning.move(self.caller, self.subject, self.verb)
        return f"{self.doing} {self.called}."


@dialog("manage-node", policies.NODE_UPDATE, "Manage")
class Manage(_Move):
    verb, doing = Verb.MANAGE, "Managing"
    title = "Make {} manageable?"
    about = "It can then be inspected or cleaned, and is not allocated. Its power is left as it is."


@dialog("inspect-node", policies.NODE_UPDATE, "Inspect")
class Inspect(_Move):
    verb, doing = Verb.INSPECT, "Inspecting"
    title = "Inspect {}?"
    about = "Its processors, memory, disks and network cards are recorded."

    def prepare(self) -> None:
        self.warning = self.power_warning() if drivers.inspects_with_agent(self.subject) else ""


@dialog("undeploy-node", policies.NODE_UPDATE, "Undeploy", danger=True)
class Undeploy(_Move):
    verb, doing = Verb.TEAR_DOWN, "Undeploying"
    title = "Undeploy {}?"
    about = "Its allocation is released, and it becomes available."

    def prepare(self) -> None:
        self.warning = self.power_warning(self.erasure_warning())


@dialog("clean-node", policies.NODE_UPDATE, "Clean", danger=True)
class Clean(_OnNode):
    title = "Erase the disks of {}?"
    submit = "Erase"
    depth = choice("Erase")

    def prepare(self) -> None:
        self.warning = self.power_warning("Its data is lost to whoever used it.")
        self.blocked = self.blocked or drivers.writing_problem(self.subject) or ""
        self.offer("depth", reversed(_DEPTHS.items()))

    def perform(self) -> str:
        _erase(self.caller, self.subject, self.cleaned_data["depth"])
        return f"Erasing {self.called}."


@dialog("deploy-node", policies.NODE_UPDATE, "Deploy", danger=True)
class Deploy(_OnNode):
    title = "Deploy {}"
    image = choice("Image", "A whole disk, as raw or qcow2.")
    keypair = choice("Keypair", required=False)
    boot_iso = text("The URL of an ISO", "The machine boots it from its virtual drive.", longest=2000)

    def prepare(self) -> None:
        node = self.subject
        writes = node.deploy_interface == WITH_AGENT["deploy"]
        self.warning = self.power_warning("Its root disk is overwritten." if writes else "")
        if writes:
            del self.fields["boot_iso"]
            self.offer_named(
                "image", lists.bootable_images(self.caller, MOST_CHOICES), if_none="There is no image."
            )
            self.offer("keypair", [*launching.keypair_choices(self.caller), ("", "No keypair")])
            return
        del self.fields["image"], self.fields["keypair"]
        self.initial = {"boot_iso": node.instance_info.get("boot_iso")}
        if not DRIVERS[node.driver].needs_bmc_address:
            self.about = "It is simulated, so nothing is written to it."
            del self.fields["boot_iso"]

    def perform(self) -> str:
        node, given, drive = self.subject, self.cleaned_data, None
        wanted = {"image_source": given.get("image"), "boot_iso": given.get("boot_iso")}
        patch = [Change("add", f"/instance_info/{key}", value) for key, value in wanted.items() if value]
        if "image" in given:
            patch += [Change("remove", "/instance_info/boot_iso")] * ("boot_iso" in node.instance_info)
            keys = (
                {given["keypair"]: keypairs.find(self.caller, given["keypair"]).public_key}
                if given["keypair"]
                else {}
            )
            drive = {"meta_data": {"public_keys": keys}}
        verb = Verb.REBUILD if node.provision_state in (Provision.ACTIVE, Provision.ERROR) else Verb.DEPLOY
        with transaction(CONTROL):  # A deploy that is refused leaves the node as it was.
            node = actions.update(self.caller, node, patch) if patch else node
            provisioning.move(self.caller, node, verb, configdrive=drive)
        return f"Deploying {self.called}."


@dialog("retry-node", policies.NODE_UPDATE, "Retry")
class Retry(_OnNode):
    title = "Try {} again?"
    cleaning = choice("Cleaning")

    def prepare(self) -> None:
        node = self.subject
        self.verb, self.about = retry_of(node) or (None, "")
        self.items = [Item("It failed", node.last_error or node.maintenance_reason or "", True)]
        if not self.about:
            self.blocked, self.items = "Nothing has failed that could be tried again.", []
        if self.verb is Verb.PROVIDE:
            self.warning = self.power_warning("Its data is lost to whoever used it.")
            depths = {} if drivers.writing_problem(node) else _DEPTHS
            usual = (Verb.PROVIDE, "As between tenants, and then make it available")
            self.offer(
                "cleaning", [*((depth, f"Erase: {words.lower()}") for depth, words in depths.items()), usual]
            )
            return
        del self.fields["cleaning"]
        if self.verb is Verb.TEAR_DOWN:
            self.warning = self.power_warning(self.erasure_warning())
        elif self.verb is Verb.DEPLOY:
            self.warning = self.power_warning("Its root disk is overwritten.")
        elif self.verb is Verb.INSPECT and drivers.inspects_with_agent(node):
            self.warning = self.power_warning()

    def perform(self) -> str:
        caller, node, cleaning = self.caller, self.subject, self.cleaned_data.get("cleaning")
        with transaction(CONTROL):  # A retry that is refused leaves the fault on record.
            if node.fault in (Fault.POWER, Fault.CLEAN):
                actions.end_maintenance(caller, node)
            if cleaning:
                provisioning.move(caller, node, Verb.MANAGE)
            if cleaning in _DEPTHS:
                _erase(caller, node, cleaning)
            elif self.verb:
                provisioning.move(caller, node, self.verb)
        return f"Trying {self.called} again."


@dialog("begin-maintenance", policies.NODE_UPDATE, "Maintenance")
class BeginMaintenance(Dialog):
    find = nodes.find
    title = "Put {} in maintenance?"
    about = "It will not be allocated, and its power will not be watched."
    submit = "Begin maintenance"
    reason = text("Reason", required=False)

    def perform(self) -> str:
        actions.begin_maintenance(self.caller, self.subject, self.cleaned_data["reason"] or None)
        return f"{self.subject} is in maintenance."


@dialog("end-maintenance", policies.NODE_UPDATE, "End maintenance")
class EndMaintenance(Dialog):
    find = nodes.find
    title = "End the maintenance of {}?"

    def prepare(self) -> None:
        self.about = "Its power is watched again, and it can be allocated if it is available."
        if node_fault := self.subject.fault:
            self.warning = (
                f"This clears its fault, {node_fault}, and mends nothing. "
                f"{self.subject.maintenance_reason or ''}"
            )

    def perform(self) -> str:
        actions.end_maintenance(self.caller, self.subject)
        return f"The maintenance of {self.subject} has ended."


def _erase(caller: Caller, node: Node, depth: str) -> None:
    provisioning.move(caller, node, Verb.CLEAN, clean_steps=[f"deploy.{ERASE_STEPS[Erasure(depth)]}"])

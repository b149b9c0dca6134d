"""Move a node through its provision states."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any

from baremetal import image_source, policies, raid, sealing
from baremetal.drivers.agent_commands import ERASE_STEPS
from baremetal.image_source import Source
from baremetal.models import Node
from baremetal.states import MOVES, Erasure, Move, Provision, Verb
from baremetal.store import agents, drivers, erasure, hosts, locks, provisioning
from cloudsite.core.db import CONTROL
from cloudsite.core.errors import BadRequest, Conflict, Forbidden, InvalidField
from cloudsite.core.operations import actions as operations
from cloudsite.core.policy import Caller
from cloudsite.images import service as images

_DEPLOYS = (Verb.DEPLOY, Verb.REBUILD)
_ERASE_STEPS = {f"deploy.{step}": how for how, step in ERASE_STEPS.items()}
_NEEDS = {Verb.INSPECT: ("inspect",), **dict.fromkeys(_DEPLOYS, ("deploy",))}


def move(
    caller: Caller,
    node: Node,
    verb: Verb,
    *,
    configdrive: str | Mapping[str, Any] | None = None,
    clean_steps: Sequence[str] | None = None,
) -> None:
    """Returns at once, with the node in an intermediate state. A clean step is written `interface.step`."""
    caller.require(policies.NODE_PROVISION, project_id=node.owner)
    if configdrive is not None and verb not in _DEPLOYS:
        raise InvalidField("configdrive", "It applies only to `active` and `rebuild`.")
    if bool(clean_steps) != (verb is Verb.CLEAN):
        raise InvalidField("clean_steps", "The verb `clean` needs them, and no other takes them.")
    if verb in (Verb.RESCUE, Verb.UNRESCUE):
        drivers.require(node, "rescue")
    if verb is Verb.ABORT and (boot := agents.of_node(node.uuid)):
        operations.request_cancel(CONTROL, pk=boot.operation_id)
        return
    with locks.idle(node) as node:
        chosen = _allowed_move(node, verb)
        changes = {} if configdrive is None else _with_configdrive(node, configdrive)
        data = _cleaning(node, clean_steps or ())
        if verb is Verb.INSPECT:  # Only an operator can vouch that a missing disk was taken out.
            data["forget_disks"] = caller.may(policies.NODE_UPDATE, project_id=node.owner)
        if verb in _DEPLOYS and drivers.writes_image(node):
            data["image"] = asdict(_image(caller, node, configdrive))
        provisioning.begin(node, chosen, data, **changes)


def make_available(caller: Caller, node: Node) -> None:
    """Verify a node that has just been enrolled, and then provide it."""
    caller.require(policies.NODE_PROVISION, project_id=node.owner)
    with locks.idle(node) as node:
        hosts.require_no_host(node)
        if node.provision_state == Provision.ENROLL:
            _require_providable(node)
            then = {"then": Verb.PROVIDE, "erase": erasure.required(node)}
            provisioning.begin(node, _allowed_move(node, Verb.MANAGE), then)
        else:
            provisioning.begin(node, _allowed_move(node, Verb.PROVIDE), {})


def _allowed_move(node: Node, verb: Verb) -> Move:
    if verb not in (Verb.MANAGE, Verb.INSPECT):
        hosts.require_no_host(node)
    possible = MOVES.get(node.provision_state, {})
    if verb not in possible:
        raise BadRequest(
            f'The action "{verb}" cannot be performed on node {node} while it is in state '
            f'"{node.provision_state}". It takes: {", ".join(possible)}.'
        )
    if node.protected and verb in (Verb.REBUILD, Verb.TEAR_DOWN):
        raise Forbidden(f"Node {node} is protected. Unset `protected` first.")
    if node.maintenance and verb in (*_DEPLOYS, Verb.PROVIDE):
        raise BadRequest(
            f'The action "{verb}" cannot be performed on node {node} while it is in maintenance.'
        )
    if possible[verb].through:
        drivers.require(node, "power", *_NEEDS.get(verb, ()))
    if verb in _DEPLOYS:
        _check_instance_traits(node)
    if verb is Verb.PROVIDE:
        _require_providable(node)
    if verb is Verb.INSPECT and drivers.inspects_with_agent(node):
        agents.check_image()
    return possible[verb]


def _require_providable(node: Node) -> None:
    if node.retired:
        raise Conflict(f"Node {node} is retired. Unset `retired` to make it available.")
    if erasure.required(node):
        _require_erasable(
            node, " To provide it with its disks as they are, set its automated_clean to false."
        )


def _require_erasable(node: Node, advice: str = "") -> None:
    if reason := drivers.writing_problem(node):
        raise BadRequest(f"The disks of node {node} cannot be erased. {reason}{advice}")
    agents.check_image()


def _image(caller: Caller, node: Node, configdrive: str | Mapping[str, Any] | None) -> Source:
    """The caller must be able to see an image of the Image API. The agent then needs no account."""
    agents.check_image()
    if configdrive is None:
        configdrive = sealing.opened(node, "instance_info").get("configdrive")
    try:
        image_source.check_config_drive(configdrive or {})
    except ValueError as error:
        raise InvalidField("configdrive", str(error)) from None
    source = image_source.read(node.instance_info)
    if source.image_id is None:
        return source
    image = images.bootable(caller, source.image_id)
    image.require_data()
    if image.disk_format not in image_source.FORMATS or image.properties.get("kernel_id"):
        raise BadRequest(f"Image {image.id} must be a whole disk, as {' or '.join(image_source.FORMATS)}.")
    disk_bytes = max(image.virtual_size, image.min_disk * 2**30)
    return Source(image.id, None, image.sha512, image.disk_format, disk_bytes)


def _cleaning(node: Node, steps: Sequence[str]) -> dict[str, Any]:
    """The data of the work that carries out these clean steps."""
    erasures = {_ERASE_STEPS[step] for step in steps if step in _ERASE_STEPS}
    for step in steps:
        if step not in _ERASE_STEPS:
            _check_clean_step(node, step)
    if not erasures:
        return {"steps": list(steps)}
    _require_erasable(node)
    return {"erase": Erasure.EVERYTHING if Erasure.EVERYTHING in erasures else Erasure.METADATA}


def _check_instance_traits(node: Node) -> None:
    asked = node.instance_info.get("traits", [])
    if not isinstance(asked, list) or any(trait not in node.traits for trait in asked):
        raise BadRequest(f"instance_info.traits must be a list of traits that node {node} has.")


def _with_configdrive(node: Node, configdrive: object) -> dict[str, Any]:
    if not (drivers.of(node).supports_config_drive or drivers.writes_image(node)):
        raise InvalidField(
            "configdrive", f"Driver {node.driver} does not support a config drive, unless it writes an image."
        )
    return sealing.columns(node, "instance_info", {**node.instance_info, "configdrive": configdrive})


def _check_clean_step(node: Node, step: str) -> None:
    if (interface := step.partition(".")[0]) in ("raid", "bios"):
        drivers.require(node, interface)
    if step not in (raid.CREATE, raid.DELETE):
        known = ", ".join((*_ERASE_STEPS, raid.CREATE, raid.DELETE))
        raise InvalidField("clean_steps", f"{step[:80]} is not supported. There are: {known}.")
    if step == raid.CREATE and not node.target_raid_config:
        raise InvalidField("clean_steps", f"{step} needs the node's target_raid_config to be set.")

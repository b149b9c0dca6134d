"""Move a node through its provision states."""

from collections.abc import Mapping, Sequence
from typing import Any

from baremetal import policies, raid, sealing
from baremetal.models import Node
from baremetal.states import MOVES, Move, Provision, Verb
from baremetal.store import drivers, hosts, locks, provisioning
from cloudsite.core.errors import BadRequest, Forbidden, InvalidField
from cloudsite.core.policy import Caller

_DEPLOYS = (Verb.DEPLOY, Verb.REBUILD)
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
    with locks.idle(node) as node:
        chosen = _allowed_move(node, verb)
        changes = {} if configdrive is None else _with_configdrive(node, configdrive)
        for step in clean_steps or ():
            _check_clean_step(node, step)
        provisioning.begin(node, chosen, {"steps": list(clean_steps or ())}, **changes)


def make_available(caller: Caller, node: Node) -> None:
    """Verify a node that has just been enrolled, and then provide it."""
    caller.require(policies.NODE_PROVISION, project_id=node.owner)
    with locks.idle(node) as node:
        hosts.require_no_host(node)
        if node.provision_state == Provision.ENROLL:
            provisioning.begin(node, _allowed_move(node, Verb.MANAGE), {"then": Verb.PROVIDE})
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
    return possible[verb]


def _check_instance_traits(node: Node) -> None:
    asked = node.instance_info.get("traits", [])
    if not isinstance(asked, list) or any(trait not in node.traits for trait in asked):
        raise BadRequest(f"instance_info.traits must be a list of traits that node {node} has.")


def _with_configdrive(node: Node, configdrive: object) -> dict[str, Any]:
    if not drivers.of(node).supports_config_drive:
        raise InvalidField("configdrive", f"Driver {node.driver} does not support a config drive.")
    return sealing.columns(node, "instance_info", {**node.instance_info, "configdrive": configdrive})


def _check_clean_step(node: Node, step: str) -> None:
    if (interface := step.partition(".")[0]) in ("raid", "bios"):
        drivers.require(node, interface)
    if step not in (raid.CREATE, raid.DELETE):
        raise InvalidField(
            "clean_steps", f"{step[:80]} is not supported. There are {raid.CREATE} and {raid.DELETE}."
        )
    if step == raid.CREATE and not node.target_raid_config:
        raise InvalidField("clean_steps", f"{step} needs the node's target_raid_config to be set.")

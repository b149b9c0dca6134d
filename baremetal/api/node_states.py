"""A node's power, provisioning, console, RAID and boot device."""

from baremetal import fields, policies, versions
from baremetal.actions import hardware, provisioning
from baremetal.api.nodes import NODE, find, node_owner
from baremetal.api.resources import OBJECT
from baremetal.api.service import BaremetalView, needs, root
from baremetal.queries import nodes
from baremetal.states import PowerAction, Verb
from cloudsite.core.errors import InvalidField, NotAcceptable
from cloudsite.core.http import ApiRequest, Response, Schema, endpoint
from cloudsite.core.http.schemas import object_of, wrapped

_STATE_FIELDS = (
    *("provision_state", "target_provision_state", "provision_updated_at", "last_error"),
    *("power_state", "target_power_state", "console_enabled", "raid_config", "target_raid_config"),
)
_VERB_VERSIONS = {
    Verb.MANAGE: versions.MANAGEABLE_STATE,
    Verb.PROVIDE: versions.MANAGEABLE_STATE,
    Verb.INSPECT: versions.INSPECTION,
    Verb.ABORT: versions.ABORT,
    Verb.CLEAN: versions.MANUAL_CLEANING,
    Verb.ADOPT: versions.ADOPTION,
    Verb.RESCUE: versions.RESCUE,
    Verb.UNRESCUE: versions.RESCUE,
}

_TEXT = {"type": "string"}
_FLAG = {"type": ["boolean", "string"]}
_CLEAN_STEP = object_of(
    {"interface": _TEXT, "step": _TEXT, "args": {"type": "object", "maxProperties": 0}}, "interface", "step"
)
_POWER_ACTION = {"enum": [action.value for action in PowerAction]}
_POWER = Schema(object_of({"target": _POWER_ACTION, "timeout": {"type": ["integer", "null"]}}, "target"))
_PROVISION = Schema(
    object_of(
        {
            "target": {"enum": [verb.value for verb in Verb]},
            "configdrive": {"type": ["string", "object", "null"]},
            "clean_steps": {"type": ["array", "null"], "items": _CLEAN_STEP, "maxItems": 20},
            "rescue_password": {"type": ["string", "null"]},
        },
        "target",
    )
)
_CONSOLE = Schema(wrapped("enabled", _FLAG))
_BOOT_DEVICE = Schema(object_of({"boot_device": _TEXT, "persistent": _FLAG}, "boot_device"))


class States(BaremetalView):
    @endpoint(policy=policies.NODE_GET, target=node_owner)
    def get(self, request: ApiRequest, node: str) -> Response:
        shown = NODE.one(request, find(request, node))
        return Response({name: shown[name] for name in _STATE_FIELDS if name in shown})


class Power(BaremetalView):
    @endpoint(policy=policies.NODE_POWER, deferred=True, body=_POWER)
    def put(self, request: ApiRequest, node: str) -> Response:
        body = request.json(_POWER)
        action, timeout = PowerAction(body["target"]), body.get("timeout")
        if action.is_soft or timeout is not None:
            needs(request, versions.SOFT_POWER, "A soft power action or a timeout")
        hardware.set_power(request.caller, find(request, node), action, timeout)
        return _accepted(request, node)


class Provisioning(BaremetalView):
    @endpoint(policy=policies.NODE_PROVISION, deferred=True, body=_PROVISION)
    def put(self, request: ApiRequest, node: str) -> Response:
        body = request.json(_PROVISION)
        verb, configdrive = Verb(body["target"]), body.get("configdrive")
        needs(request, _VERB_VERSIONS.get(verb, versions.BASE), f"The action {verb}")
        if configdrive is not None and verb is Verb.REBUILD:
            needs(request, versions.REBUILD_CONFIGDRIVE, "A rebuild with a configdrive")
        if isinstance(configdrive, dict):
            needs(request, versions.BUILT_CONFIGDRIVE, "A configdrive given as an object")
        if body.get("rescue_password") is not None and verb is not Verb.RESCUE:
            raise InvalidField("rescue_password", "It applies only to `rescue`.")
        steps = [f"{step['interface']}.{step['step']}" for step in body.get("clean_steps") or ()]
        provisioning.move(
            request.caller, find(request, node), verb, configdrive=configdrive, clean_steps=steps
        )
        return _accepted(request, node)


class ConsoleInfo(BaremetalView):
    @endpoint(policy=policies.NODE_GET, target=node_owner)
    def get(self, request: ApiRequest, node: str) -> Response:
        enabled = find(request, node).console_enabled
        return Response({"console_enabled": enabled, "console_info": {} if enabled else None})


class Console(ConsoleInfo):
    @endpoint(policy=policies.NODE_CONSOLE, deferred=True, body=_CONSOLE)
    def put(self, request: ApiRequest, node: str) -> Response:
        enabled = fields.FALSE.clean("enabled", request.json(_CONSOLE)["enabled"])
        hardware.set_console(request.caller, find(request, node), enabled=enabled)
        return _accepted(request, node, "states/console")


class Raid(BaremetalView):
    @endpoint(
        policy=policies.NODE_RAID, deferred=True, since=versions.RAID, otherwise=NotAcceptable, body=OBJECT
    )
    def put(self, request: ApiRequest, node: str) -> None:
        hardware.set_target_raid(request.caller, find(request, node), request.json(OBJECT))


class Validation(BaremetalView):
    @endpoint(policy=policies.NODE_VALIDATE, target=node_owner)
    def get(self, request: ApiRequest, node: str) -> Response:
        problems = nodes.validate(request.caller, find(request, node))
        results = {
            interface: {"result": False, "reason": reason} if reason else {"result": True}
            for interface, reason in problems.items()
        }
        return Response(results)


class BootDevice(BaremetalView):
    @endpoint(policy=policies.NODE_GET, target=node_owner)
    def get(self, request: ApiRequest, node: str) -> Response:
        current = nodes.boot_device(request.caller, find(request, node))
        return Response({"boot_device": current.device, "persistent": current.persistent})

    @endpoint(policy=policies.NODE_BOOT_DEVICE, deferred=True, body=_BOOT_DEVICE)
    def put(self, request: ApiRequest, node: str) -> None:
        body = request.json(_BOOT_DEVICE)
        persistent = fields.FALSE.clean("persistent", body.get("persistent"))
        hardware.set_boot_device(
            request.caller, find(request, node), body["boot_device"], persistent=persistent
        )


class SupportedBootDevices(BaremetalView):
    @endpoint(policy=policies.NODE_GET, target=node_owner)
    def get(self, request: ApiRequest, node: str) -> Response:
        devices = nodes.supported_boot_devices(request.caller, find(request, node))
        return Response({"supported_boot_devices": devices})


class Nmi(BaremetalView):
    @endpoint(policy=policies.NODE_NMI, target=node_owner, since=versions.NMI)
    def put(self, request: ApiRequest, node: str) -> None:
        hardware.inject_nmi(request.caller, find(request, node))


def _accepted(request: ApiRequest, node: str, where: str = "states") -> Response:
    return Response(status=202, headers={"Location": f"{root(request)}/v1/nodes/{node}/{where}"})

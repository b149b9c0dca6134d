"""Operators see and do everything. A project sees and uses the nodes and allocations that it owns."""

from cloudsite.core.policy import (
    ADMIN,
    PROJECT_MEMBER,
    PROJECT_READER,
    SERVICE,
    SYSTEM_SCOPE,
    Policy,
    has_role,
)

_OPERATOR = ADMIN | SERVICE | (SYSTEM_SCOPE & has_role("member"))
_OBSERVER = ADMIN | SERVICE | (SYSTEM_SCOPE & has_role("reader"))
_USER = _OPERATOR | PROJECT_MEMBER
_READER = _OBSERVER | PROJECT_READER

NODE_CREATE = Policy("baremetal:node:create", ADMIN | SERVICE, "Enrol a node.")
NODE_DELETE = Policy("baremetal:node:delete", ADMIN, "Delete a node.")
NODE_GET = Policy("baremetal:node:get", _READER, "Show a node, its states, traits and boot device.")
NODE_LIST = Policy("baremetal:node:list", _READER, "List the project's nodes.")
NODE_LIST_ALL = Policy("baremetal:node:list_all", _OBSERVER, "List every node.")
NODE_UPDATE = Policy("baremetal:node:update", _OPERATOR, "Change any field of a node.")
NODE_UPDATE_INSTANCE = Policy(
    "baremetal:node:update_instance_info",
    _USER,
    "Change a node's `instance_info`, `instance_uuid`, `extra`, `description` and protection.",
)
NODE_VALIDATE = Policy("baremetal:node:validate", _USER, "Validate a node's interfaces.")
NODE_MAINTENANCE = Policy("baremetal:node:set_maintenance", _USER, "Begin or end a node's maintenance.")
NODE_POWER = Policy("baremetal:node:set_power_state", _USER, "Power a node on or off, or reboot it.")
NODE_PROVISION = Policy("baremetal:node:set_provision_state", _USER, "Change a node's provision state.")
NODE_BOOT_DEVICE = Policy("baremetal:node:set_boot_device", _USER, "Set a node's boot device.")
NODE_NMI = Policy("baremetal:node:inject_nmi", _OPERATOR, "Send a node a non-maskable interrupt.")
NODE_RAID = Policy("baremetal:node:set_raid_state", _USER, "Set a node's target RAID configuration.")
NODE_CONSOLE = Policy("baremetal:node:set_console_state", _USER, "Turn a node's console on or off.")
NODE_VIF_LIST = Policy("baremetal:node:vif:list", _READER, "List a node's VIFs.")
NODE_VIF_ATTACH = Policy("baremetal:node:vif:attach", _USER, "Attach a network's port to a node.")
NODE_VIF_DETACH = Policy("baremetal:node:vif:detach", _USER, "Detach a network's port from a node.")
NODE_TRAITS = Policy("baremetal:node:traits:set", _OPERATOR, "Change a node's traits.")

PORT_LIST = Policy("baremetal:port:list", _READER, "List and show the ports of the project's nodes.")
PORT_LIST_ALL = Policy("baremetal:port:list_all", _OBSERVER, "List and show every port.")
PORT_CREATE = Policy("baremetal:port:create", _OPERATOR, "Create a port.", owned=True)
PORT_UPDATE = Policy("baremetal:port:update", _OPERATOR, "Change a port.")
PORT_DELETE = Policy("baremetal:port:delete", _OPERATOR, "Delete a port.")

PORTGROUP_LIST = Policy("baremetal:portgroup:list", _READER, "List and show the project's portgroups.")
PORTGROUP_LIST_ALL = Policy("baremetal:portgroup:list_all", _OBSERVER, "List and show every portgroup.")
PORTGROUP_CREATE = Policy("baremetal:portgroup:create", _OPERATOR, "Create a portgroup.", owned=True)
PORTGROUP_UPDATE = Policy("baremetal:portgroup:update", _OPERATOR, "Change a portgroup.")
PORTGROUP_DELETE = Policy("baremetal:portgroup:delete", _OPERATOR, "Delete a portgroup.")

CHASSIS_GET = Policy("baremetal:chassis:get", _OBSERVER, "List and show chassis.")
CHASSIS_CREATE = Policy("baremetal:chassis:create", _OPERATOR, "Create a chassis.")
CHASSIS_UPDATE = Policy("baremetal:chassis:update", _OPERATOR, "Change a chassis.")
CHASSIS_DELETE = Policy("baremetal:chassis:delete", _OPERATOR, "Delete a chassis.")

DRIVER_GET = Policy("baremetal:driver:get", _OBSERVER, "List and show drivers.")
CONDUCTOR_GET = Policy("baremetal:conductor:get", _OBSERVER, "List and show conductors.")

ALLOCATION_GET = Policy("baremetal:allocation:get", _READER, "Show an allocation or a batch.")
ALLOCATION_LIST = Policy("baremetal:allocation:list", _READER, "List the project's allocations and batches.")
ALLOCATION_LIST_ALL = Policy("baremetal:allocation:list_all", _OBSERVER, "List every allocation and batch.")
ALLOCATION_CREATE = Policy("baremetal:allocation:create", _OPERATOR, "Allocate any node, for any owner.")
ALLOCATION_CREATE_OWN = Policy(
    "baremetal:allocation:create_restricted", PROJECT_MEMBER, "Allocate one of the project's own nodes."
)
ALLOCATION_UPDATE = Policy("baremetal:allocation:update", _USER, "Change an allocation.")
ALLOCATION_DELETE = Policy("baremetal:allocation:delete", _USER, "Delete an allocation or a batch.")

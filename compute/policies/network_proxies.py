"""Who may use the proxies for security groups and floating IPs. The network service's policies apply too."""

from cloudsite.core.policy import ADMIN, ANYONE, PROJECT_MEMBER, PROJECT_READER, Policy

_READERS = ADMIN | PROJECT_READER
_MEMBERS = ADMIN | PROJECT_MEMBER
_GROUPS = "os_compute_api:os-security-groups"
_FLOATING = "os_compute_api:os-floating-ips"

LIST_GROUPS = Policy(f"{_GROUPS}:get", _READERS, "List security groups through Compute.")
SHOW_GROUP = Policy(f"{_GROUPS}:show", _READERS, "Show a security group through Compute.")
CREATE_GROUP = Policy(f"{_GROUPS}:create", _MEMBERS, "Create a security group through Compute.")
UPDATE_GROUP = Policy(f"{_GROUPS}:update", _MEMBERS, "Rename a security group through Compute.")
DELETE_GROUP = Policy(f"{_GROUPS}:delete", _MEMBERS, "Delete a security group through Compute.")
CREATE_RULE = Policy(f"{_GROUPS}:rule:create", _MEMBERS, "Add a security group's rule through Compute.")
DELETE_RULE = Policy(f"{_GROUPS}:rule:delete", _MEMBERS, "Delete a security group's rule through Compute.")

LIST_POOLS = Policy("os_compute_api:os-floating-ip-pools", ANYONE, "List external networks through Compute.")
LIST_FLOATING_IPS = Policy(f"{_FLOATING}:list", _READERS, "List floating IPs through Compute.")
SHOW_FLOATING_IP = Policy(f"{_FLOATING}:show", _READERS, "Show a floating IP through Compute.")
CREATE_FLOATING_IP = Policy(f"{_FLOATING}:create", _MEMBERS, "Allocate a floating IP through Compute.")
DELETE_FLOATING_IP = Policy(f"{_FLOATING}:delete", _MEMBERS, "Release a floating IP through Compute.")
ADD_FLOATING_IP = Policy(f"{_FLOATING}:add", _MEMBERS, "Give a server a floating IP through Compute.")
REMOVE_FLOATING_IP = Policy(f"{_FLOATING}:remove", _MEMBERS, "Take a server's floating IP through Compute.")

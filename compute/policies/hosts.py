from cloudsite.core.policy import ADMIN, Policy

ADD = Policy("cloudsite:hosts:add", ADMIN, "Add a host to a cell.")
CHANGE = Policy("cloudsite:hosts:change", ADMIN, "Change a host's settings.")
SHOW_RECOVERIES = Policy("cloudsite:recoveries:show", ADMIN, "See recoveries, and what each cell could lose.")
PAUSE_RECOVERY = Policy("cloudsite:recoveries:pause", ADMIN, "Pause or resume recovery for a cell or a host.")

LIST_SERVICES = Policy("os_compute_api:os-services:list", ADMIN, "List services.")
UPDATE_SERVICE = Policy("os_compute_api:os-services:update", ADMIN, "Enable, disable or force down a host.")
DELETE_SERVICE = Policy("os_compute_api:os-services:delete", ADMIN, "Remove a host.")

_HYPERVISORS = "os_compute_api:os-hypervisors"

LIST = Policy(f"{_HYPERVISORS}:list", ADMIN, "List hypervisors.")
LIST_DETAIL = Policy(f"{_HYPERVISORS}:list-detail", ADMIN, "List hypervisors with their details.")
SHOW = Policy(f"{_HYPERVISORS}:show", ADMIN, "Show a hypervisor.")
SEARCH = Policy(f"{_HYPERVISORS}:search", ADMIN, "Find hypervisors by name.")
SERVERS = Policy(f"{_HYPERVISORS}:servers", ADMIN, "List the servers on hypervisors.")
STATISTICS = Policy(f"{_HYPERVISORS}:statistics", ADMIN, "Show the totals of all hypervisors.")
UPTIME = Policy(f"{_HYPERVISORS}:uptime", ADMIN, "Show a hypervisor's uptime.")

LIST_HOSTS = Policy("os_compute_api:os-hosts:list", ADMIN, "List hosts, in the API before 2.43.")

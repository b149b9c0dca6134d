from cloudsite.core.policy import ADMIN, ANYONE, Policy

_AGGREGATES = "os_compute_api:os-aggregates"

LIST = Policy(f"{_AGGREGATES}:index", ADMIN, "List aggregates.")
SHOW = Policy(f"{_AGGREGATES}:show", ADMIN, "Show an aggregate.")
CREATE = Policy(f"{_AGGREGATES}:create", ADMIN, "Create an aggregate.")
UPDATE = Policy(f"{_AGGREGATES}:update", ADMIN, "Rename an aggregate, or change its zone.")
DELETE = Policy(f"{_AGGREGATES}:delete", ADMIN, "Delete an aggregate.")
ADD_HOST = Policy(f"{_AGGREGATES}:add_host", ADMIN, "Put a host in an aggregate.")
REMOVE_HOST = Policy(f"{_AGGREGATES}:remove_host", ADMIN, "Take a host out of an aggregate.")
SET_METADATA = Policy(f"{_AGGREGATES}:set_metadata", ADMIN, "Change an aggregate's metadata.")
CACHE_IMAGES = Policy("compute:aggregates:images", ADMIN, "Ask for images to be cached on its hosts.")

LIST_ZONES = Policy("os_compute_api:os-availability-zone:list", ANYONE, "List availability zones.")
ZONE_DETAILS = Policy("os_compute_api:os-availability-zone:detail", ADMIN, "List zones with their hosts.")

from cloudsite.core.policy import ADMIN, SAME_USER, SERVICE, Policy, has_role

_CHANGERS = ADMIN | (SAME_USER & (has_role("member") | SERVICE))

LIST = Policy("os_compute_api:os-keypairs:index", ADMIN | SAME_USER, "List a user's keypairs.")
SHOW = Policy("os_compute_api:os-keypairs:show", ADMIN | SAME_USER, "Show a keypair.")
CREATE = Policy("os_compute_api:os-keypairs:create", _CHANGERS, "Import or generate a keypair.")
DELETE = Policy("os_compute_api:os-keypairs:delete", _CHANGERS, "Delete a keypair.")

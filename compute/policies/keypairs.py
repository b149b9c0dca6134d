from cloudsite.core.policy import ADMIN, SAME_USER, Policy

LIST = Policy("os_compute_api:os-keypairs:index", ADMIN | SAME_USER, "List a user's keypairs.")
SHOW = Policy("os_compute_api:os-keypairs:show", ADMIN | SAME_USER, "Show a keypair.")
CREATE = Policy("os_compute_api:os-keypairs:create", ADMIN | SAME_USER, "Import or generate a keypair.")
DELETE = Policy("os_compute_api:os-keypairs:delete", ADMIN | SAME_USER, "Delete a keypair.")

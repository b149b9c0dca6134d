"""Names that OpenStack's policy files use without defining them."""

_OWN = "project_id:%(project_id)s"

BASE_RULES = {
    "admin_api": "is_admin:True",
    "admin_only": "is_admin:True",
    "admin_required": "is_admin:True",
    "admin_or_owner": "is_admin:True or " + _OWN,
    "admin_or_service_api": "is_admin:True or rule:service_api",
    # Nova and Placement
    "project_manager_api": "role:manager and " + _OWN,
    "project_member_api": "role:member and " + _OWN,
    "project_reader_api": "role:reader and " + _OWN,
    "project_admin_api": "role:admin and " + _OWN,
    "project_manager_or_admin": "rule:project_manager_api or is_admin:True",
    "project_member_or_admin": "rule:project_member_api or is_admin:True",
    "project_reader_or_admin": "rule:project_reader_api or is_admin:True",
    "service_or_admin": "rule:service_api or is_admin:True",
    "system_admin_api": "role:admin and system_scope:all",
    "system_reader_api": "role:reader and system_scope:all",
    "system_admin_or_owner": "rule:system_admin_api or rule:project_member_api",
    "system_or_project_reader": "rule:system_reader_api or rule:project_reader_api",
    "admin_or_project_reader_or_service_api": "role:admin or rule:project_reader_api or role:service",
    # Neutron
    "regular_user": "@",
    "owner": _OWN,
    "context_is_advsvc": "role:advsvc",
    "network_owner": "project_id:%(network:project_id)s",
    "admin_or_network_owner": "is_admin:True or project_id:%(network:project_id)s",
    "admin_owner_or_network_owner": "rule:owner or rule:admin_or_network_owner",
    "sg_owner": "project_id:%(security_group:project_id)s",
    "admin_or_sg_owner": "is_admin:True or project_id:%(security_group:project_id)s",
    "admin_owner_or_sg_owner": "rule:owner or rule:admin_or_sg_owner",
    "shared": "field:networks:shared=True",
    "external": "field:networks:router:external=True",
    "external_network": "field:subnets:router:external=True",
    "shared_security_group": "field:security_groups:shared=True",
    "shared_subnetpools": "field:subnetpools:shared=True",
    "network_device": "field:port:device_owner=~^network:",
    # Cinder
    "xena_system_admin_or_project_member": "role:admin or rule:project_member_api",
    "xena_system_admin_or_project_reader": "role:admin or rule:project_reader_api",
    "system_or_domain_or_project_admin": "rule:system_admin_api or rule:project_admin_api",
    # Keystone
    "service_role": "role:service",
    "token_subject": "user_id:%(target.token.user_id)s",
}
"""As text, so that they follow a file's own `context_is_admin` and the like. `checks` has the rest."""

_SPLIT_BY_NOVA = {
    "os-attach-interfaces": ("list", "show", "create", "delete"),
    "os-deferred-delete": ("restore", "force"),
    "os-floating-ips": ("list", "show", "create", "delete", "add", "remove"),
    "os-hosts": ("list",),
    "os-hypervisors": ("list", "list-detail", "statistics", "show", "uptime", "search", "servers"),
    "os-instance-actions": ("list", "show"),
    "os-security-groups": (
        *("list", "add", "remove", "get", "show", "create", "update", "delete"),
        *("rule:create", "rule:delete"),
    ),
    "os-server-password": ("show", "clear"),
    "os-services": ("list", "update", "delete"),
}

OTHER_NAMES = {
    **{
        f"os_compute_api:{old}": tuple(f"os_compute_api:{old}:{part}" for part in parts)
        for old, parts in _SPLIT_BY_NOVA.items()
    },
    "os_compute_api:os-used-limits": ("os_compute_api:limits:other_project",),
    "volume_extension:types_manage": tuple(
        f"volume_extension:type_{verb}" for verb in ("create", "update", "delete")
    ),
    "volume_extension:volume_image_metadata": tuple(
        f"volume_extension:volume_image_metadata:{verb}" for verb in ("show", "set", "remove")
    ),
    "volume_extension:quota_classes": ("volume_extension:quota_classes:get",),
    **{
        f"update_{kind}:tags": (f"update_{kind}s_tags",)
        for kind in ("network", "subnet", "port", "security_group", "subnetpool", "router", "floatingip")
    },
}
"""A name from another OpenStack release, and the policies that it sets unless the file names them too."""

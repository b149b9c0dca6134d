"""The `tempest.conf` of a local cloud, from plain values. It imports no Django."""

import configparser
import io
from collections.abc import Mapping, Sequence

from cloudsite import clouds_yaml
from cloudsite.identity.catalog import REGION
from cloudsite.local.logins import DOMAIN

Sections = dict[str, dict[str, str | int | bool]]
BUILD_SECONDS = 60


def sections(
    *,
    url: str,
    admin_password: str,
    image_ids: Sequence[str],
    flavor_ids: Sequence[str],
    public_network_id: str,
    network_extensions: Sequence[str],
    compute_version: str,
    volume_version: str,
    hosts: int,
    lock_path: str,
) -> Sections:
    """Tempest takes two images and two flavors. Without a public network, its servers use `private`."""
    routed = bool(public_network_id)
    return {
        "DEFAULT": {"log_file": "tempest.log"},
        "oslo_concurrency": {"lock_path": lock_path},
        "auth": {
            "use_dynamic_credentials": True,
            "create_isolated_networks": routed,
            "admin_username": "admin",
            "admin_password": admin_password,
            "admin_project_name": "admin",
            "admin_domain_name": DOMAIN,
        },
        "service_available": {
            **dict.fromkeys(("nova", "glance", "neutron", "cinder"), True),
            **dict.fromkeys(("swift", "horizon"), False),
        },
        "identity": {"uri_v3": clouds_yaml.auth_url(url), "auth_version": "v3", "region": REGION},
        "identity-feature-enabled": {"access_rules": True},
        "compute": {
            **dict(zip(("image_ref", "image_ref_alt"), image_ids, strict=False)),
            **dict(zip(("flavor_ref", "flavor_ref_alt"), flavor_ids, strict=False)),
            **({} if routed else {"fixed_network_name": "private"}),
            "min_compute_nodes": min(hosts, 2),
            "min_microversion": "2.1",
            "max_microversion": compute_version,
            "build_timeout": BUILD_SECONDS,
        },
        "compute-feature-enabled": {
            "live_migration": True,
            "block_migration_for_live_migration": True,
            "live_migrate_back_and_forth": True,
            "can_migrate_between_any_hosts": False,
            "cold_migration": True,
            "resize": True,
            "rescue": True,
            "stable_rescue": True,
            "volume_backed_live_migration": True,
            "console_output": True,
            "vnc_console": True,
            "serial_console": True,
            "scheduler_enabled_filters": "all",
        },
        # Tempest uploads random bytes in each of these formats. Only `raw` can hold them, and so it need not
        # leave those tests out on account of the checks of other formats.
        "image": {"disk_formats": "raw", "container_formats": "bare"},
        # Tempest asks the cloud for its methods of import, and finds `glance-direct`.
        "image-feature-enabled": {"import_image": True, "image_format_enforcement": False},
        "network": {"public_network_id": public_network_id, "floating_network_name": "public"}
        if routed
        else {},
        "network-feature-enabled": {
            "api_extensions": ",".join(network_extensions),
            "floating_ips": routed,
            "ipv6_subnet_attributes": True,
            "port_security": True,
        },
        "volume": {
            "min_microversion": "3.0",
            "max_microversion": volume_version,
            "storage_protocol": "simulator",
            "build_timeout": BUILD_SECONDS,
        },
        "volume-feature-enabled": {"backup": False, "extend_attached_volume": True},
        "validation": {"run_validation": False},
    }


def text(content: Mapping[str, Mapping[str, object]]) -> str:
    config = configparser.ConfigParser(interpolation=None)
    for section, options in content.items():
        # To oslo.config, one dollar sign begins the name of another option.
        config[section] = {name: str(value).replace("$", "$$") for name, value in options.items()}
    file = io.StringIO()
    config.write(file)
    return f"# `up` writes this file anew at every start. Edit a copy.\n{file.getvalue()}"

"""Tempest's Network API tests, and those of Nova's proxies. An argument narrows them: `-- test_routers`."""

import sys
from pathlib import Path

from tests.conformance.compute.__main__ import settings as compute_settings
from tests.conformance.isolated_tempest import run_isolated


def settings(cloud):
    (public,) = cloud.admin.get("/network/v2.0/networks?name=public").json()["networks"]
    extensions = cloud.admin.get("/network/v2.0/extensions").json()["extensions"]
    compute = compute_settings(cloud)
    del compute["compute"]["fixed_network_name"]
    return compute | {
        "auth": {"create_isolated_networks": True},
        "network": {"public_network_id": public["id"], "floating_network_name": "public"},
        "network-feature-enabled": {
            "api_extensions": ",".join(each["alias"] for each in extensions),
            "floating_ips": True,
            "ipv6_subnet_attributes": True,
            "port_security": True,
        },
    }


if __name__ == "__main__":
    sys.exit(run_isolated(Path(__file__).parent, settings, at_least=220))

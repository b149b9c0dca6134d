"""Tempest's Block Storage API tests, and two of attaching. An argument narrows them: `-- test_snapshot`."""

import sys
from pathlib import Path

from tests.conformance.compute.__main__ import settings as compute_settings
from tests.conformance.isolated_tempest import run_isolated


def settings(cloud):
    compute = compute_settings(cloud)
    del compute["compute"]["fixed_network_name"]
    return compute | {
        "auth": {"create_isolated_networks": True},
        "volume": {
            "min_microversion": "3.0",
            "max_microversion": cloud.admin.get("/volume/v3").json()["versions"][0]["version"],
            "storage_protocol": "simulator",
            "build_timeout": 60,
        },
        "volume-feature-enabled": {"backup": False, "extend_attached_volume": True},
    }


if __name__ == "__main__":
    sys.exit(run_isolated(Path(__file__).parent, settings, at_least=150, concurrency=6))

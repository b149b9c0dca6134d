"""The real `openstack` CLI, against a whole cloud."""

import pytest

pytestmark = [pytest.mark.live, pytest.mark.extended]


@pytest.mark.timeout(600)
def test_the_cli_rescues_shows_diagnostics_and_unrescues(postgres_cloud):
    cloud, admin = postgres_cloud, postgres_cloud.admin
    server = admin.boot()
    cloud.openstack("server", "rescue", "--image=hello-alt", "--password=s3cret", server, admin=True)
    admin.wait_for_status(server, "RESCUE")
    assert cloud.openstack_json("server", "show", "--diagnostics", server, admin=True)["num_cpus"] == 1
    cloud.openstack("server", "unrescue", server, admin=True)
    admin.wait_for_status(server, "ACTIVE")
    admin.delete_server(server)

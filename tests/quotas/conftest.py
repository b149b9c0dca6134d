import pytest


@pytest.fixture
def limit(admin, member):
    """`limit("image", image_count_total=2)` sets the member's project's own quotas."""

    def set_limits(service, status=204, force=True, **limits):
        path = f"/cloudsite/v1/quotas/{service}/{member.project_id}"
        return admin.put(path, {"limits": limits, "force": force}, status=status)

    return set_limits

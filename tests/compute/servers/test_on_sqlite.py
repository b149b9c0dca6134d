"""The list's SQL differs between the databases, and the other tests run on PostgreSQL."""

import pytest

pytestmark = pytest.mark.live


def test_filters_and_paging_work_on_sqlite(embedded_cloud):
    client = embedded_cloud.new_project()
    long_name = "a" * 200 + "!"
    ids = [client.boot(name, tags=[name[:3]]) for name in ("web", "Web", long_name)]

    def names(**query):
        response = client.get("/compute/v2.1/servers/detail", params=query, version="2.96", expect=200)
        return [server["name"] for server in response.json()["servers"]]

    assert names(name="web") == names(name="^w.b$") == names(tags="web") == ["web"]
    assert names(name="^(a+)+$") == []
    assert names(sort_key="display_name", sort_dir="asc") == ["Web", long_name, "web"]
    assert names(marker=ids[2], limit=1) == ["Web"]

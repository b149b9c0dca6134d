from tests.kit.authorisation import ADMINS, scene


@scene("/cloudsite/v1")
def upgrade(cloud):
    return {"name": "create_incomplete_consumers"}


upgrade.case("GET /upgrade", ADMINS)
upgrade.case("PUT /upgrade/backfills/{name}", ADMINS)
upgrade.case("DELETE /upgrade/backfills/{name}", ADMINS)

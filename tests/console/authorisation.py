from cloudsite.core.db import CONTROL
from cloudsite.core.operations import actions
from tests.kit.authorisation import ADMINS, scene


@scene("/cloudsite/v1")
def operations(cloud):
    waiting = actions.start("upgrade.backfill", "create_incomplete_consumers", database=CONTROL, delay=600)
    return {"operation_id": f"control:{waiting.pk}"}


operations.case("GET /operations?condition=waiting&about=upgrade", ADMINS)
operations.case("GET /operations/{operation_id}", ADMINS)
operations.case("POST /operations/{operation_id}/retry", ADMINS)
operations.case("POST /operations/{operation_id}/cancel", ADMINS)
operations.case("GET /processes", ADMINS)

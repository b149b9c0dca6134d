from cloudsite.core.http import route
from migrations_plan.api.upgrade import Backfill, Upgrade

urlpatterns = [route("upgrade", Upgrade), route("upgrade/backfills/{name}", Backfill)]

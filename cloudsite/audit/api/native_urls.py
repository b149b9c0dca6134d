from cloudsite.audit.api.audit import Audit, Repairs
from cloudsite.core.http import route

urlpatterns = [route("audit", Audit), route("audit/repairs", Repairs)]

from baremetal.api import batches
from cloudsite.core.http import route

urlpatterns = [
    route("baremetal/batches", batches.Batches),
    route("baremetal/batches/{batch}", batches.OneBatch),
]

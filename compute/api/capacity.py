from cloudsite.core.http import ApiRequest, NativeView, Response, endpoint, route
from compute.policies import flavors as policies
from compute.queries import capacity


class Capacity(NativeView):
    """How many more servers of each flavor fit: in the whole cloud, one `cell` or one `zone`."""

    @endpoint(policy=policies.CAPACITY)
    def get(self, request: ApiRequest) -> Response:
        cell, zone = request.query.get("cell"), request.query.get("zone")
        return Response({"flavors": capacity.by_flavor(request.caller, cell=cell, zone=zone)})


urlpatterns = [route("capacity", Capacity)]

"""What clients read to learn what is served: the version document, the extensions and the lists' filters."""

from typing import Any

from cloudsite.core.http import ApiRequest, Response, endpoint, route
from cloudsite.volumes.api.lists import filters_at
from cloudsite.volumes.api.service import ROOT, VolumeView
from cloudsite.volumes.queries import lists
from cloudsite.volumes.versions import RESOURCE_FILTERS, VERSIONS

_UPDATED = "2026-01-01T00:00:00Z"  # Clients want a date, and make nothing of it.
# By alias: the name that clients know it by, and what it stands for.
_EXTENSIONS = {
    "capabilities": ("Capabilities", "Admins see what extra specs a back end matches."),
    "os-admin-actions": ("AdminActions", "Admins reset statuses, and delete by force."),
    "os-availability-zone": ("AvailabilityZones", "Zones can be listed and asked for."),
    "os-extended-snapshot-attributes": ("ExtendedSnapshotAttributes", "Snapshots show their project."),
    "os-hosts": ("Hosts", "Back ends can be listed as hosts."),
    "os-image-create": ("CreateVolumeExtension", "A volume can be made from an image."),
    "os-quota-sets": ("Quotas", "Projects have quotas."),
    "os-services": ("Services", "Back ends can be listed as services."),
    "os-types-extra-specs": ("TypesExtraSpecs", "Types have extra specs."),
    "os-types-manage": ("TypesManage", "Types can be created and deleted."),
    "os-used-limits": ("UsedLimits", "Limits show how much is used."),
    "os-vol-host-attr": ("VolumeHostAttribute", "Admins see a volume's back end."),
    "os-vol-image-meta": ("VolumeImageMetadata", "Volumes keep their image's metadata."),
    "os-vol-tenant-attr": ("VolumeTenantAttribute", "Volumes show their project."),
    "os-volume-actions": ("VolumeActions", "Volumes can be grown, marked and uploaded."),
    "os-volume-transfer": ("VolumeTransfer", "A volume can be given to another project."),
    "os-volume-type-access": ("VolumeTypeAccess", "Types can be private."),
    "OS-SCH-STATS": ("Scheduler_stats", "Back ends can be listed as pools."),
}
_LISTS: dict[str, lists.Listing[Any]] = {
    "volume": lists.VOLUMES,
    "snapshot": lists.SNAPSHOTS,
    "attachment": lists.ATTACHMENTS,
    "volume_transfer": lists.TRANSFERS,
    "message": lists.MESSAGES,
}


class Versions(VolumeView):
    """The one major version of the Block Storage API."""

    public = True

    def get(self, request: ApiRequest, status: int) -> Response:
        version = {
            "id": "v3.0",
            "status": "CURRENT",
            "min_version": str(VERSIONS.minimum),
            "version": str(VERSIONS.maximum),
            "updated": _UPDATED,
            "links": [{"rel": "self", "href": f"{request.base_url}{ROOT}/"}],
            "media-types": [
                {"base": "application/json", "type": "application/vnd.openstack.volume+json;version=3"}
            ],
        }
        return Response({"versions": [version]}, status=status)


class Extensions(VolumeView):
    @endpoint(any_token=True)
    def get(self, request: ApiRequest) -> Response:
        shown = [
            {"alias": alias, "name": name, "description": about, "updated": _UPDATED, "links": []}
            for alias, (name, about) in _EXTENSIONS.items()
        ]
        return Response({"extensions": shown})


class ResourceFilters(VolumeView):
    """The filters that each list takes."""

    @endpoint(since=RESOURCE_FILTERS, any_token=True)
    def get(self, request: ApiRequest) -> Response:
        asked = request.query.get("resource")
        shown = [
            {"resource": name, "filters": sorted(filters_at(request.microversion, listing))}
            for name, listing in _LISTS.items()
            if asked in (None, name)
        ]
        return Response({"resource_filters": shown})


urlpatterns = [route("extensions", Extensions), route("resource_filters", ResourceFilters)]

"""What clients read to learn what is served: the version documents, and the list of extensions.

Microversions replaced extensions, but old clients still look for them before they call.
"""

from typing import Any

from cloudsite.core.errors import NotFound
from cloudsite.core.http import ApiRequest, Response, endpoint, route
from compute.api.service import ComputeView
from compute.policies import flavors as policies
from compute.versions import VERSIONS

_ROOTS = ("v2", "v2.1")
# By alias: the name that clients know it by, and what it stands for.
_EXTENSIONS = {
    "OS-DCF": ("DiskConfig", "Servers have a disk configuration."),
    "OS-EXT-AZ": ("ExtendedAvailabilityZone", "Servers show their zone."),
    "OS-EXT-IPS": ("ExtendedIps", "Addresses show their type."),
    "OS-EXT-IPS-MAC": ("ExtendedIpsMac", "Addresses show their MAC address."),
    "OS-EXT-SRV-ATTR": ("ExtendedServerAttributes", "Admins see a server's host."),
    "OS-EXT-STS": ("ExtendedStatus", "Servers show their state, task and power."),
    "OS-FLV-EXT-DATA": ("FlavorExtraData", "Flavors have an ephemeral disk."),
    "OS-SRV-USG": ("ServerUsage", "Servers show when they were launched and terminated."),
    "os-aggregates": ("Aggregates", "Hosts can be grouped."),
    "os-availability-zone": ("AvailabilityZone", "Zones can be listed and asked for."),
    "os-consoles": ("Consoles", "A server has a screen, a serial port and a console log."),
    "os-flavor-access": ("FlavorAccess", "Flavors can be private."),
    "os-flavor-extra-specs": ("FlavorExtraSpecs", "Flavors have extra specs."),
    "os-flavor-manage": ("FlavorManage", "Flavors can be created and deleted."),
    "os-floating-ip-pools": ("FloatingIpPools", "External networks can be listed."),
    "os-floating-ips": ("FloatingIps", "Floating IPs can be allocated and given to servers."),
    "os-hosts": ("Hosts", "Hosts can be listed."),
    "os-hypervisors": ("Hypervisors", "Hypervisors can be listed."),
    "os-instance-actions": ("InstanceActions", "Servers have an action log."),
    "os-keypairs": ("Keypairs", "Users have keypairs."),
    "os-migrate-server": ("MigrateServer", "Servers can be migrated."),
    "os-migrations": ("Migrations", "Migrations can be listed."),
    "os-networks": ("Networks", "Networks can be listed."),
    "os-pause-server": ("PauseServer", "Servers can be paused."),
    "os-quota-class-sets": ("QuotaClasses", "The default quotas can be changed."),
    "os-quota-sets": ("Quotas", "Projects have quotas."),
    "os-security-groups": ("SecurityGroups", "Security groups can be managed."),
    "os-server-group-quotas": ("ServerGroupQuotas", "Server groups have quotas."),
    "os-server-groups": ("ServerGroups", "Servers can be kept together or apart."),
    "os-server-start-stop": ("ServerStartStop", "Servers can be started and stopped."),
    "os-services": ("Services", "Services can be listed and disabled."),
    "os-simple-tenant-usage": ("SimpleTenantUsage", "Each project's usage is reported."),
    "os-used-limits": ("UsedLimits", "Limits show how much is used."),
    "os-user-data": ("UserData", "Servers take user data."),
    "os-user-quotas": ("UserQuotas", "Users have quotas within a project."),
}


class Versions(ComputeView):
    """The major versions of the Compute API."""

    public = True

    def get(self, request: ApiRequest) -> Response:
        return Response({"versions": [_version(request, root) for root in _ROOTS]})


class OneVersion(ComputeView):
    """A major version, and its range of microversions."""

    public = True

    def get(self, request: ApiRequest, root: str) -> Response:
        kind = f"application/vnd.openstack.compute+json;version={root.removeprefix('v')}"
        media_types = [{"base": "application/json", "type": kind}]
        return Response({"version": _version(request, root) | {"media-types": media_types}})


def _version(request: ApiRequest, root: str) -> dict[str, Any]:
    is_current = root == _ROOTS[-1]
    return {
        "id": root if is_current else "v2.0",
        "status": "CURRENT" if is_current else "SUPPORTED",
        "version": str(VERSIONS.maximum) if is_current else "",
        "min_version": str(VERSIONS.minimum) if is_current else "",
        "updated": "2013-07-23T11:33:21Z" if is_current else "2011-01-21T11:33:21Z",
        "links": [{"rel": "self", "href": f"{request.base_url}/compute/{root}/"}],
    }


class Extensions(ComputeView):
    """The features that old clients ask about."""

    @endpoint(policy=policies.EXTENSIONS)
    def get(self, request: ApiRequest) -> Response:
        return Response({"extensions": [_extension(alias) for alias in _EXTENSIONS]})


class Extension(ComputeView):
    """One extension, by its alias."""

    @endpoint(policy=policies.EXTENSIONS)
    def get(self, request: ApiRequest, alias: str) -> Response:
        if alias not in _EXTENSIONS:
            raise NotFound(f"There is no extension {alias[:64]}.")
        return Response({"extension": _extension(alias)})


def _extension(alias: str) -> dict[str, Any]:
    name, description = _EXTENSIONS[alias]
    return {
        "alias": alias,
        "name": name,
        "description": description,
        "namespace": "http://docs.openstack.org/compute/ext/fake_xml",
        "updated": "2014-12-03T00:00:00Z",
        "links": [],
    }


urlpatterns = [route("extensions", Extensions), route("extensions/{alias}", Extension)]

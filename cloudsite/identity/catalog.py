"""The services of this cloud. They are all this one application, so the catalog is not stored."""

import uuid
from dataclasses import dataclass

REGION = "RegionOne"
INTERFACES = ("public", "internal", "admin")


@dataclass(frozen=True)
class CatalogService:
    type: str
    name: str
    path: str
    description: str

    @property
    def id(self) -> str:
        return _stable_id(self.type)

    def endpoint_id(self, interface: str) -> str:
        return _stable_id(f"{self.type}/{interface}")


SERVICES = (
    CatalogService("compute", "nova", "/compute/v2.1", "Servers, flavors, keypairs, hosts and migrations"),
    CatalogService("placement", "placement", "/placement", "Resource providers and allocations"),
    CatalogService("baremetal", "ironic", "/baremetal", "Physical nodes and their allocation"),
    CatalogService("image", "glance", "/image", "Disk images"),
    CatalogService("network", "neutron", "/network", "Networks, subnets, ports and security groups"),
    CatalogService("block-storage", "cinder", "/volume/v3", "Volumes and their snapshots"),
    CatalogService("volumev3", "cinderv3", "/volume/v3", "Volumes and their snapshots"),
    CatalogService("identity", "keystone", "/identity", "Projects, users, roles and tokens"),
)


def _stable_id(name: str) -> str:
    return uuid.uuid5(uuid.NAMESPACE_URL, f"cloudsite:{name}").hex

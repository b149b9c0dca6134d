"""How a server looks at each version. Tempest rejects a field too many as surely as one too few."""

import hashlib
import weakref
from collections.abc import Sequence
from functools import cache
from typing import Any

import orjson

from cloudsite.core.http import ApiRequest
from cloudsite.core.policy import Policy
from cloudsite.core.values import precise_time
from cloudsite.network import service as network
from cloudsite.volumes import service as volumes
from compute import states, versions
from compute.api.service import bookmark
from compute.models import EmbeddedFlavor
from compute.models.servers import unpack_tags
from compute.policies import servers as policies
from compute.queries.server_lists import BriefRow, StandIn
from compute.queries.server_rows import ServerRow
from compute.queries.servers import Place, Shown, Unreachable
from compute.states import Power

Body = dict[str, Any]

_WITH_PROGRESS = frozenset({"ACTIVE", "BUILD", "REBUILD", "RESIZE", "VERIFY_RESIZE", "MIGRATING"})
_WITH_FAULT = frozenset({"ERROR", "DELETED"})
_ONLY_IN_FULL = ("OS-EXT-", "OS-SRV-USG:", "os-extended-", "config_drive", "host_status", "security_groups")


def host_id(project_id: str, host: str | None) -> str:
    """Tells a project which of its servers share a host, and nothing about the host."""
    return hashlib.sha224((project_id + host).encode()).hexdigest() if host else ""


def addresses(networking: network.ServerNetworking, *, extended: bool = True) -> Body:
    def one(address: network.ServerAddress) -> Body:
        body: Body = {"version": address.version, "addr": address.ip}
        if extended:
            body |= {"OS-EXT-IPS:type": address.type, "OS-EXT-IPS-MAC:mac_addr": address.mac_address}
        return body

    return {name: list(map(one, listed)) for name, listed in networking.addresses.items()}


class Presenter:
    """For one request. What a page's rows have in common is worked out once."""

    def __init__(self, request: ApiRequest) -> None:
        self._request = request
        self._version = request.microversion
        self._servers = f"{request.base_url}/compute/v2.1/servers/"
        self._bookmarks = f"{request.base_url}/compute/servers/"
        self._may = cache(request.caller.may)
        me = weakref.proxy(self)  # A cycle would keep the request and its body until a collection.
        self._flavor_in = cache(lambda text: me._flavor(EmbeddedFlavor(**orjson.loads(text))))
        self._image = cache(
            lambda image: image and {"id": image, "links": bookmark(request, "images", image)}
        )
        self._host_id = cache(host_id)

    def links(self, server_id: str) -> list[Body]:
        return [
            {"rel": "self", "href": self._servers + server_id},
            {"rel": "bookmark", "href": self._bookmarks + server_id},
        ]

    def brief(self, row: BriefRow | ServerRow) -> Body:
        server_id = str(row.uuid)
        return {"id": server_id, "name": row.name, "links": self.links(server_id)}

    def details(self, rows: Sequence[ServerRow], *, may_have_volumes: bool = True) -> list[Body]:
        ids = [str(row.uuid) for row in rows]
        networking = network.of_servers(ids)
        bodies = {id: self._detail(row, id, networking[id]) for row, id in zip(rows, ids, strict=True)}
        for id, held in volumes.attached_to(ids if may_have_volumes else ()).items():
            bodies[id]["os-extended-volumes:volumes_attached"] = list(map(self._volume, held))
        return list(bodies.values())

    def show(self, server: Shown | Unreachable) -> Body:
        if isinstance(server, Shown):
            [body] = self.details([server.row], may_have_volumes=server.place.has_volumes)
        else:
            body = self._unreachable(server)
        if self._version >= versions.SERVER_GROUPS_SHOWN:
            body["server_groups"] = [group] if (group := server.place.server_group) else []
        return body

    def updated(self, server: Shown | Unreachable) -> Body:
        """Older versions answer a change with less than they show."""
        body = self.show(server)
        if self._version >= versions.STRICT_QUERIES:
            return body
        body["addresses"] = {
            name: [{"version": each["version"], "addr": each["addr"]} for each in listed]
            for name, listed in body["addresses"].items()
        }
        return {key: value for key, value in body.items() if not key.startswith((*_ONLY_IN_FULL, "key_name"))}

    def rebuilt(self, server: Shown | Unreachable, key_name: str | None, user_data: str | None) -> Body:
        body = self.updated(server)
        body.pop("OS-EXT-SRV-ATTR:user_data", None)
        if self._version >= versions.REBUILD_KEYPAIR:
            body["key_name"] = key_name
        if self._version >= versions.NO_PERSONALITY:
            body["user_data"] = user_data
        return body

    def stand_in(self, server: StandIn | Place, *, detailed: bool) -> Body:
        server_id = str(server.uuid)
        body: Body = {"id": server_id, "status": states.UNKNOWN, "links": self.links(server_id)}
        if detailed:
            body |= {"tenant_id": server.project_id, "created": server.created_at}
        return body

    def _unreachable(self, server: Unreachable) -> Body:
        return self.stand_in(server.place, detailed=True) | {
            "user_id": server.place.user_id,
            "flavor": self._flavor(server.flavor),
            "image": self._image(server.image_id),
            "OS-EXT-AZ:availability_zone": server.pinned_zone or states.UNKNOWN,
            "OS-EXT-STS:power_state": Power.UNKNOWN,
        }

    def _detail(self, row: ServerRow, server_id: str, networking: network.ServerNetworking) -> Body:
        status = row.status
        body: Body = {
            "id": server_id,
            "name": row.name,
            "status": status,
            "tenant_id": row.project_id,
            "user_id": row.user_id,
            "metadata": orjson.loads(row.metadata_json),
            "hostId": self._host_id(row.project_id, row.host),
            "image": self._image(row.image_id),
            "flavor": self._flavor_in(row.flavor_json),
            "created": row.created_at,
            "updated": row.updated_at,
            "addresses": addresses(networking) if networking.addresses else {},
            "accessIPv4": row.access_ipv4,
            "accessIPv6": row.access_ipv6,
            "links": self.links(server_id),
            "config_drive": "True" if row.config_drive else "",
            "key_name": row.key_name,
            "OS-DCF:diskConfig": "AUTO" if row.auto_disk_config else "MANUAL",
            "OS-EXT-AZ:availability_zone": row.availability_zone or "",
            "OS-EXT-STS:vm_state": row.state,
            "OS-EXT-STS:task_state": row.task,
            "OS-EXT-STS:power_state": row.power,
            "OS-SRV-USG:launched_at": precise_time(row.launched_at),
            "OS-SRV-USG:terminated_at": precise_time(row.deleted_at),
            "os-extended-volumes:volumes_attached": (),
        }
        if status in _WITH_PROGRESS:
            body["progress"] = row.progress
        elif status in _WITH_FAULT and row.fault_json and (fault := orjson.loads(row.fault_json)):
            if not (fault["details"] and self._may_on(policies.EXTENDED_ATTRIBUTES, row)):
                del fault["details"]
            body["fault"] = fault
        if networking.security_groups:
            body["security_groups"] = [{"name": name} for name in networking.security_groups]
        self._add_later_fields(body, row)
        self._add_operators_fields(body, row)
        return body

    def _add_later_fields(self, body: Body, row: ServerRow) -> None:
        version = self._version
        if version >= versions.LOCKED_ATTRIBUTE:
            body["locked"] = row.locked_by is not None
        if version >= versions.SERVER_DESCRIPTION:
            body["description"] = row.description
        if version >= versions.SERVER_TAGS:
            body["tags"] = unpack_tags(row.packed_tags)
        if version >= versions.TRUSTED_CERTIFICATES:
            body["trusted_image_certificates"] = None
        if version >= versions.LOCKED_REASON:
            body["locked_reason"] = row.locked_reason
        if version >= versions.SERVER_HOSTNAME:
            body["OS-EXT-SRV-ATTR:hostname"] = row.hostname
        if version >= versions.PINNED_ZONE:
            body["pinned_availability_zone"] = row.pinned_zone

    def _add_operators_fields(self, body: Body, row: ServerRow) -> None:
        if self._may_on(policies.HOST_STATUS, row) and self._version >= versions.HOST_STATUS:
            body["host_status"] = row.host_status or ""
        if not self._may_on(policies.EXTENDED_ATTRIBUTES, row):
            return
        body["OS-EXT-SRV-ATTR:host"] = body["OS-EXT-SRV-ATTR:hypervisor_hostname"] = row.host
        body["OS-EXT-SRV-ATTR:instance_name"] = f"instance-{body['id']}"
        if self._version >= versions.EXTENDED_SERVER_ATTRIBUTES:
            body |= {
                "OS-EXT-SRV-ATTR:reservation_id": row.reservation_id,
                "OS-EXT-SRV-ATTR:launch_index": row.launch_index,
                "OS-EXT-SRV-ATTR:hostname": row.hostname,
                "OS-EXT-SRV-ATTR:kernel_id": "",
                "OS-EXT-SRV-ATTR:ramdisk_id": "",
                "OS-EXT-SRV-ATTR:root_device_name": "/dev/vda",
                "OS-EXT-SRV-ATTR:user_data": row.user_data,
            }

    def _volume(self, volume: volumes.Attached) -> Body:
        if self._version < versions.EXTENDED_SERVER_ATTRIBUTES:
            return {"id": volume.volume_id}
        return {"id": volume.volume_id, "delete_on_termination": volume.delete_on_termination}

    def _may_on(self, policy: Policy, row: ServerRow) -> bool:
        return self._may(policy, project_id=row.project_id, user_id=row.user_id)

    def _flavor(self, flavor: EmbeddedFlavor) -> Body:
        if self._version < versions.EMBEDDED_FLAVOR:
            return {"id": flavor.flavorid, "links": bookmark(self._request, "flavors", flavor.flavorid)}
        body: Body = {
            "original_name": flavor.name,
            "vcpus": flavor.vcpus,
            "ram": flavor.memory_mb,
            "disk": flavor.root_gb,
            "ephemeral": flavor.ephemeral_gb,
            "swap": flavor.swap,
        }
        if self._may(policies.EXTRA_SPECS):
            body["extra_specs"] = flavor.extra_specs
        return body

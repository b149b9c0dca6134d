"""The Network service's tables, all in the control database."""

import uuid
from dataclasses import dataclass, field
from typing import Any

from django.db import models
from django.db.models import Q

from cloudsite.core.db.fields import CascadingKey

UNBOUND = "unbound"
BRIDGE = "bridge"
NORMAL = "normal"
DEFAULT_GROUP = "default"
STAND_IN_PROJECT = "cloudsite:resting"
"""Owns the hidden ports that keep a deleted port's addresses in quarantine. See `store.quarantine`."""


class Resource(models.Model):
    """What every Neutron resource has."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    project_id = models.CharField(max_length=255, db_index=True)
    description = models.CharField(max_length=255, default="")
    revision_number = models.IntegerField(default=1)
    created_at = models.DateTimeField(auto_now_add=True)
    updated_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        abstract = True


class Named(Resource):
    name = models.CharField(max_length=255, default="")
    tags = models.JSONField(default=list)

    class Meta:
        abstract = True


class NetworkType(models.TextChoices):
    FLAT = "flat"
    VLAN = "vlan"


class Network(Named):
    shared = models.BooleanField(default=False)
    external = models.BooleanField(default=False)
    admin_state_up = models.BooleanField(default=True)
    port_security_enabled = models.BooleanField(default=True)
    mtu = models.IntegerField(default=1500)
    network_type = models.CharField(max_length=16, choices=NetworkType)
    physical_network = models.CharField(max_length=64)
    segmentation_id = models.IntegerField(null=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["physical_network", "segmentation_id"], name="one_network_a_vlan")
        ]


class Subnet(Named):
    network = models.ForeignKey(Network, models.CASCADE, related_name="subnets")
    ip_version = models.SmallIntegerField()
    cidr = models.CharField(max_length=43)
    gateway_ip = models.CharField(max_length=39, null=True)
    enable_dhcp = models.BooleanField(default=True)
    allocation_pools = models.JSONField(default=list, help_text="[first, last] pairs, in order.")
    dns_nameservers = models.JSONField(default=list)
    host_routes = models.JSONField(default=list, help_text="[destination, next hop] pairs.")
    stocked_to = models.CharField(max_length=39, null=True, help_text="See `addresses`.")
    on_hold = models.BooleanField(null=True, help_text="It gives out no address. See `copies`.")


class SecurityGroup(Named):
    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["project_id"], condition=Q(name=DEFAULT_GROUP), name="one_default_group_a_project"
            )
        ]


class Rule(Resource):
    security_group = models.ForeignKey(SecurityGroup, models.CASCADE, related_name="rules")
    direction = models.CharField(max_length=7)
    ethertype = models.CharField(max_length=4)
    protocol = models.CharField(max_length=16, null=True)
    port_range_min = models.IntegerField(null=True)
    port_range_max = models.IntegerField(null=True)
    remote_ip_prefix = models.CharField(max_length=43, null=True)
    remote_group = models.ForeignKey(SecurityGroup, models.CASCADE, null=True, related_name="+")


@dataclass(frozen=True, slots=True)
class Binding:
    """The values of a `PortBinding`. The defaults are those of an unbound port."""

    host: str = ""
    vnic_type: str = NORMAL
    profile: dict[str, Any] = field(default_factory=dict)

    @property
    def vif_type(self) -> str:
        return BRIDGE if self.host else UNBOUND


def _of_active_binding(name: str) -> property:
    def read(port: "Port") -> Any:
        active = PortBinding.objects.filter(port=port.pk, active=True)
        return getattr(Binding(*active.values_list("host", "vnic_type", "profile").first() or ()), name)

    return property(read)


class Port(Named):
    network = models.ForeignKey(Network, models.DO_NOTHING, related_name="ports")
    mac_address = models.CharField(max_length=17)
    admin_state_up = models.BooleanField(default=True)
    port_security_enabled = models.BooleanField(default=True)
    status = models.CharField(max_length=16, default="DOWN")
    device_id = models.CharField(max_length=255, default="", db_index=True)
    device_owner = models.CharField(max_length=255, default="")
    position = models.SmallIntegerField(
        null=True, help_text="Among its server's ports. Only Compute sets it."
    )
    made_for_server = models.BooleanField(default=False, help_text="It is deleted with its server.")

    # Fields until release 2, kept for programs that read them. Each costs a query: use `store.bindings`.
    host = _of_active_binding("host")
    vif_type = _of_active_binding("vif_type")
    vnic_type = _of_active_binding("vnic_type")
    profile = _of_active_binding("profile")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["mac_address", "network"], name="one_port_a_mac")]


class PortBinding(models.Model):
    """A port on a host. An unbound port's active binding has an empty host."""

    port = CascadingKey(Port, related_name="+", db_index=False)
    host = models.CharField(max_length=255)
    active = models.BooleanField()
    vnic_type = models.CharField(max_length=64)
    profile = models.JSONField()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["port", "host"], name="one_binding_a_host"),
            models.UniqueConstraint(fields=["port"], condition=Q(active=True), name="one_active_binding"),
        ]


class Rest(models.Model):
    """A port in quarantine: a guest on an unreachable host may still be using it. See `store.quarantine`.

    A guest with no ports has one row with no port, which says only that it may still be running.
    """

    port: CascadingKey[Port | None] = CascadingKey(Port, related_name="rests", null=True)
    card = models.UUIDField(null=True, help_text="The id of the port that the guest was given.")
    server_id = models.CharField(max_length=36, db_index=True)
    host = models.CharField(max_length=255, db_index=True)


class Membership(models.Model):
    """A port is in a security group."""

    port = models.ForeignKey(Port, models.DO_NOTHING, related_name="memberships", db_index=False)
    group = models.ForeignKey(SecurityGroup, models.DO_NOTHING, related_name="memberships")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["port", "group"], name="in_a_group_once")]


class Address(models.Model):
    """One address of a subnet, free while it has no port. See `store.addresses`."""

    subnet = models.ForeignKey(Subnet, models.CASCADE, related_name="addresses")
    ip = models.CharField(max_length=39)
    port = models.ForeignKey(Port, models.DO_NOTHING, null=True, related_name="addresses")
    pooled = models.BooleanField(help_text="Inside an allocation pool, so given out without being named.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["ip", "subnet"], name="one_row_an_address")]
        indexes = [
            models.Index(fields=["subnet", "id"], condition=Q(port=None, pooled=True), name="free_addresses")
        ]


class Quota(models.Model):
    """A project's own limit, in place of the default. -1 is no limit."""

    project_id = models.CharField(max_length=255)
    resource = models.CharField(max_length=32)
    limit = models.IntegerField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project_id", "resource"], name="one_network_quota")]

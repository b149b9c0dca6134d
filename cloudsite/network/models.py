"""The Network service's tables, all in the control database."""

import uuid
from dataclasses import dataclass, field
from typing import Any

from django.db import models
from django.db.models import Q

from cloudsite.core.db.fields import CascadingKey

UNBOUND = "unbound"
BRIDGE = "bridge"
OVS = "ovs"
NORMAL = "normal"
DEFAULT_GROUP = "default"
STAND_IN_PROJECT = "cloudsite:resting"
"""Owns the hidden ports that keep a deleted port's addresses in quarantine. See `store.quarantine`."""
NO_PROJECT = ""
"""Owns the ports that hold a router's gateway address or a floating IP."""

SERVICE_OWNER = "network:"
"""How the `device_owner` of a port that is part of the network itself begins."""
ROUTER_INTERFACE = "network:router_interface"
ROUTER_GATEWAY = "network:router_gateway"
FLOATING_IP = "network:floatingip"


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


class Tagged(Resource):
    tags = models.JSONField(default=list)

    class Meta:
        abstract = True


class Named(Tagged):
    name = models.CharField(max_length=255, default="")

    class Meta:
        abstract = True


class NetworkType(models.TextChoices):
    FLAT = "flat"
    VLAN = "vlan"
    GENEVE = "geneve"


class Ipv6Mode(models.TextChoices):
    SLAAC = "slaac"
    STATELESS = "dhcpv6-stateless"
    STATEFUL = "dhcpv6-stateful"


AUTOCONFIGURED = (Ipv6Mode.SLAAC, Ipv6Mode.STATELESS)
"""The modes in which a guest derives its address from its MAC address."""


class Network(Named):
    shared = models.BooleanField(default=False)
    external = models.BooleanField(default=False)
    admin_state_up = models.BooleanField(default=True)
    port_security_enabled = models.BooleanField(default=True)
    mtu = models.IntegerField(default=1500)
    network_type = models.CharField(max_length=16, choices=NetworkType)
    physical_network = models.CharField(max_length=64)
    """Empty for a tunnelled network, which has no `segmentation_id` either: OVN numbers its own tunnels."""
    segmentation_id = models.IntegerField(null=True)
    is_default = models.BooleanField(null=True, help_text="The external network of automatic routers.")

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["physical_network", "segmentation_id"], name="one_network_a_vlan")
        ]


class SubnetPool(Named):
    """Ranges from which subnets are cut, so that none of them overlap."""

    ip_version = models.SmallIntegerField()
    prefixes = models.JSONField(help_text="CIDRs, merged and in order.")
    min_prefixlen = models.SmallIntegerField()
    default_prefixlen = models.SmallIntegerField()
    max_prefixlen = models.SmallIntegerField()
    default_quota = models.IntegerField(null=True, help_text="For each project: addresses, or IPv6 /64s.")
    shared = models.BooleanField(default=False)
    is_default = models.BooleanField(default=False)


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
    ipv6_ra_mode = models.CharField(max_length=16, null=True)
    ipv6_address_mode = models.CharField(max_length=16, null=True)
    subnetpool_id = models.UUIDField(null=True)

    @property
    def is_autoconfigured(self) -> bool:
        return (self.ipv6_address_mode or self.ipv6_ra_mode) in AUTOCONFIGURED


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
    given_prefix = models.CharField(
        max_length=43,
        null=True,
        help_text="As its user wrote it, if that has host bits, as 10.0.0.5/24 does.",
    )
    remote_group = models.ForeignKey(SecurityGroup, models.CASCADE, null=True, related_name="+")


@dataclass(frozen=True, slots=True)
class Binding:
    """The values of a `PortBinding`. The defaults are those of an unbound port."""

    host: str = ""
    vnic_type: str = NORMAL
    profile: dict[str, Any] = field(default_factory=dict)
    on_ovn: bool = field(default=False, compare=False)
    """Its host is an `OvnHost`. This is read with a binding, and never stored."""

    @property
    def vif_type(self) -> str:
        if not self.host:
            return UNBOUND
        return OVS if self.on_ovn else BRIDGE


def host_is_on_ovn() -> models.Exists:
    """For a query of `PortBinding`s."""
    return models.Exists(OvnHost.objects.filter(host=models.OuterRef("host")))


def _of_active_binding(name: str) -> property:
    def read(port: "Port") -> Any:
        active = PortBinding.objects.filter(port=port.pk, active=True)
        values = active.values_list("host", "vnic_type", "profile", host_is_on_ovn()).first()
        return getattr(Binding(*values or ()), name)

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
    address_pairs = models.JSONField(
        null=True, help_text="[address or CIDR, MAC] that it may also send from."
    )
    dhcp_options = models.JSONField(null=True, help_text="[name, value, IP version]. See `dhcp_options`.")

    # Fields until release 2, kept for programs that read them. Each costs a query: use `store.bindings`.
    host = _of_active_binding("host")
    vif_type = _of_active_binding("vif_type")
    vnic_type = _of_active_binding("vnic_type")
    profile = _of_active_binding("profile")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["mac_address", "network"], name="one_port_a_mac")]
        indexes = [
            models.Index(
                fields=["network"], condition=Q(address_pairs__isnull=False), name="ports_with_pairs"
            )
        ]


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


class Router(Named):
    admin_state_up = models.BooleanField(default=True)
    enable_snat = models.BooleanField(default=True)
    routes = models.JSONField(default=list, help_text="[destination, next hop] pairs.")


class RouterPort(models.Model):
    """A port is a router's interface or its gateway. This row says so, and not the port's `device_id`."""

    port = CascadingKey(Port, related_name="router_ports", db_index=False)
    router = models.ForeignKey(Router, models.DO_NOTHING, related_name="router_ports")
    is_gateway = models.BooleanField()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["port"], name="one_router_a_port"),
            models.UniqueConstraint(fields=["router"], condition=Q(is_gateway=True), name="one_gateway"),
        ]


class FloatingIp(Tagged):
    """An address of an external network, which a router translates to one fixed address of one port."""

    network: CascadingKey[Network] = CascadingKey(Network, related_name="+")
    holder = CascadingKey(Port, related_name="+")
    """The port that keeps the address from being given out again. No packet goes through it."""
    ip = models.CharField(max_length=39)
    status = models.CharField(max_length=16, default="DOWN")
    port_id = models.UUIDField(null=True)
    fixed_ip = models.CharField(max_length=39, null=True)
    router = models.ForeignKey(Router, models.DO_NOTHING, null=True, related_name="floating_ips")

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["port_id", "fixed_ip", "network"], name="one_floating_ip_an_address"
            )
        ]


class Topology(models.Model):
    """The network and router that were made for a project that had none."""

    project_id = models.CharField(max_length=255, unique=True)
    network = CascadingKey(Network, related_name="+")
    router = models.ForeignKey(Router, models.SET_NULL, null=True, related_name="+")


class Change(models.Model):
    """A resource has been created, changed or deleted, and OVN may not know yet. See `store.changes`."""

    kind = models.CharField(max_length=32, help_text="The name of its model, in lower case.")
    resource_id = models.UUIDField()
    created_at = models.DateTimeField(auto_now_add=True)
    error = models.TextField(default="", help_text="Why it could not be applied, if it has been tried.")
    retry_at = models.DateTimeField(null=True)


class OvnState(models.Model):
    """One row: how the workers last found OVN. An error is empty if that database answered."""

    reported_at = models.DateTimeField(null=True)
    northbound_error = models.TextField(default="")
    southbound_error = models.TextField(default="")
    compared_at = models.DateTimeField(null=True, help_text="When a comparison of everything last ended.")
    drift_found = models.BigIntegerField(default=0, help_text="Resources whose rows someone else changed.")
    drift_repaired = models.BigIntegerField(default=0)
    drifted_at = models.DateTimeField(null=True)


class OvnIdentity(models.Model):
    """One row: the id that marks this cloud's rows in OVN, which other clouds may share."""

    cloud_id = models.UUIDField(default=uuid.uuid4)


class Chassis(models.Model):
    """A machine that runs `ovn-controller`, as the workers last saw it in OVN's southbound database."""

    name = models.CharField(max_length=255, unique=True)
    hostname = models.CharField(max_length=255)
    physical_networks = models.JSONField(help_text="Those for which it has a bridge.")
    is_gateway = models.BooleanField(help_text="It offers to carry routers' gateways.")


class OvnHost(models.Model):
    """A host whose guests are plugged into OVN. It stays one while its `Chassis` is away."""

    host = models.CharField(max_length=255, unique=True)
    chassis = models.CharField(max_length=255)


class UnfilteredHost(models.Model):
    """A host that cannot enforce security groups, and that may not run ports without. Compute keeps these."""

    host = models.CharField(max_length=255, primary_key=True)


class Quota(models.Model):
    """A project's own limit, in place of the default. -1 is no limit."""

    project_id = models.CharField(max_length=255)
    resource = models.CharField(max_length=32)
    limit = models.IntegerField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project_id", "resource"], name="one_network_quota")]

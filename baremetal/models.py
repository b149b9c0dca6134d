"""Bare metal's tables, all in the control database. Keys between them hold UUIDs, so reads need no join."""

import uuid

from django.db import models
from django.db.models import F, Q
from django.utils import timezone

from baremetal.states import AllocationState, Provision
from cloudsite.core.db.fields import CascadingKey


class Record(models.Model):
    uuid = models.UUIDField(unique=True, default=uuid.uuid4)
    extra = models.JSONField(default=dict)
    created_at = models.DateTimeField(default=timezone.now)
    updated_at = models.DateTimeField(null=True)

    class Meta:
        abstract = True

    def __str__(self) -> str:
        return getattr(self, "name", None) or str(self.uuid)


class Chassis(Record):
    description = models.CharField(max_length=255, null=True)


class Node(Record):
    name = models.CharField(max_length=255, unique=True, null=True)
    description = models.TextField(null=True)
    owner = models.CharField(max_length=255, null=True, help_text="A project.")
    chassis = models.ForeignKey(Chassis, models.PROTECT, to_field="uuid", null=True, related_name="nodes")
    resource_class = models.CharField(max_length=80, null=True)
    traits = models.JSONField(default=list)
    properties = models.JSONField(default=dict)

    driver = models.CharField(max_length=255)
    driver_info = models.JSONField(default=dict, help_text="With its secrets masked.")
    sealed_driver_info = models.TextField(default="", help_text="The whole of it, if it has secrets.")
    bios_interface = models.CharField(max_length=255)
    boot_interface = models.CharField(max_length=255)
    console_interface = models.CharField(max_length=255)
    deploy_interface = models.CharField(max_length=255)
    inspect_interface = models.CharField(max_length=255)
    management_interface = models.CharField(max_length=255)
    network_interface = models.CharField(max_length=255)
    power_interface = models.CharField(max_length=255)
    raid_interface = models.CharField(max_length=255)
    rescue_interface = models.CharField(max_length=255)
    storage_interface = models.CharField(max_length=255)
    vendor_interface = models.CharField(max_length=255)

    instance_uuid = models.UUIDField(unique=True, null=True)
    allocation_uuid = models.UUIDField(null=True)
    host = models.CharField(
        max_length=255, null=True, help_text="The hypervisor that it is, whose UUID is its `instance_uuid`."
    )
    instance_info = models.JSONField(default=dict, help_text="With its secrets masked.")
    sealed_instance_info = models.TextField(default="", help_text="The whole of it, if it has secrets.")
    protected = models.BooleanField(default=False)
    protected_reason = models.TextField(null=True)
    retired = models.BooleanField(default=False, db_default=False)
    retired_reason = models.TextField(null=True)
    has_provider = models.BooleanField(default=False, db_default=False, help_text="In Placement.")

    provision_state = models.CharField(max_length=32, default=Provision.ENROLL.value)
    target_provision_state = models.CharField(max_length=32, null=True)
    provision_updated_at = models.DateTimeField(null=True)
    power_state = models.CharField(max_length=32, null=True)
    target_power_state = models.CharField(max_length=32, null=True)
    power_failures = models.PositiveIntegerField(default=0, help_text="Power syncs that failed in a row.")
    repeated_boot_device = models.CharField(
        max_length=32, null=True, help_text="One that is set before each power-on, since the BMC forgets it."
    )
    locked_by = models.BigIntegerField(null=True, help_text="The operation that holds the node.")
    last_error = models.TextField(null=True)
    maintenance = models.BooleanField(default=False)
    maintenance_reason = models.TextField(null=True)
    fault = models.CharField(max_length=32, null=True)

    automated_clean = models.BooleanField(null=True)
    erasure = models.CharField(
        max_length=16, null=True, help_text="The `Erasure` that is proven since it was last deployed."
    )
    known_disks = models.JSONField(null=True, help_text="Those that an erasure must find.")
    console_enabled = models.BooleanField(default=False)
    raid_config = models.JSONField(default=dict)
    target_raid_config = models.JSONField(default=dict)
    inspection_started_at = models.DateTimeField(null=True)
    inspection_finished_at = models.DateTimeField(null=True)

    class Meta:
        indexes = [
            models.Index(fields=["resource_class", "provision_state"], name="node_class_and_state"),
            models.Index(fields=["owner"], name="node_owner"),
        ]
        constraints = [
            models.CheckConstraint(
                condition=Q(allocation_uuid=None)
                | Q(instance_uuid__isnull=False, allocation_uuid=F("instance_uuid")),
                name="node_allocation_is_its_instance",
            )
        ]


class AgentBoot(models.Model):
    """An operation's use of the agent on a node. See `store.agents`."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    node: CascadingKey[Node] = CascadingKey(Node, related_name="+")
    operation_id = models.BigIntegerField()
    image_id = models.UUIDField(null=True, help_text="The one image that it may download.")
    takes_root_hints = models.BooleanField(help_text="Its deploy has yet to choose a disk.")
    report = models.JSONField(null=True, help_text="The agent's inventory.")
    callback_url = models.CharField(max_length=255, null=True)
    fingerprint = models.CharField(max_length=64, null=True, help_text="SHA-256 of the agent's certificate.")


class Portgroup(Record):
    node = models.ForeignKey(Node, models.CASCADE, to_field="uuid", related_name="portgroups")
    name = models.CharField(max_length=255, unique=True, null=True)
    address = models.CharField(max_length=17, unique=True, null=True)
    mode = models.CharField(max_length=255)
    properties = models.JSONField(default=dict)
    standalone_ports_supported = models.BooleanField(default=True)
    vif = models.UUIDField(null=True, help_text="The port of the Network API that is attached to it.")


class Port(Record):
    node = models.ForeignKey(Node, models.CASCADE, to_field="uuid", related_name="ports")
    portgroup = models.ForeignKey(
        Portgroup, models.RESTRICT, to_field="uuid", null=True, related_name="ports"
    )
    address = models.CharField(max_length=17, unique=True)
    pxe_enabled = models.BooleanField(default=True)
    local_link_connection = models.JSONField(default=dict)
    physical_network = models.CharField(max_length=64, null=True)
    is_smartnic = models.BooleanField(default=False)
    vif = models.UUIDField(null=True, help_text="The port of the Network API that is attached to it.")


class Demand(Record):
    """A request for a kind of node."""

    name = models.CharField(max_length=255, unique=True, null=True)
    owner = models.CharField(max_length=255, null=True, help_text="Only this project's nodes qualify.")
    resource_class = models.CharField(max_length=80, null=True)
    traits = models.JSONField(default=list)
    candidate_nodes = models.JSONField(default=list)
    state = models.CharField(max_length=16, default=AllocationState.ALLOCATING.value)
    last_error = models.TextField(null=True)

    class Meta:
        abstract = True


class Batch(Demand):
    """Several nodes, all or none. Its allocations exist only once it has them all."""

    count = models.PositiveIntegerField()
    spread_by = models.CharField(max_length=255, null=True, help_text="A key of the nodes' properties.")
    max_per_group = models.PositiveIntegerField(null=True)
    wait_until = models.DateTimeField()

    class Meta:
        indexes = [models.Index(fields=["state", "resource_class"], name="batch_queue")]


class Allocation(Demand):
    node = models.OneToOneField(Node, models.PROTECT, to_field="uuid", null=True, related_name="+")
    batch = models.ForeignKey(Batch, models.PROTECT, to_field="uuid", null=True, related_name="allocations")


class SimulatedMachine(models.Model):
    """The simulator's hardware. It outlives workers, as a real machine does."""

    node_uuid = models.UUIDField(primary_key=True)
    power_state = models.CharField(max_length=32)
    boot_device = models.CharField(max_length=32)
    persistent = models.BooleanField()
    image = models.TextField(null=True)
    fault = models.CharField(max_length=16, null=True, help_text="A `BmcFault` that was injected.")

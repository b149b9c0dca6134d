import uuid as uuids

from django.db import models

from cloudsite.core import secrets
from cloudsite.core.db import InCell
from compute.host_states import HostState, state_of


class HostMapping(models.Model):
    """Which cell holds a host. Its id is the host's number as a service and as a hypervisor."""

    name = models.CharField(max_length=255, unique=True)
    uuid = models.UUIDField(unique=True, default=uuids.uuid4, help_text="Also its resource provider's.")
    service_uuid = models.UUIDField(unique=True, default=uuids.uuid4)
    cell = models.CharField(max_length=63, db_index=True)
    description = models.JSONField(
        null=True, help_text="What `host add` was told, for a cell that is restored from an older backup."
    )
    has_node = models.BooleanField(null=True, help_text="It may have a bare-metal node, to free with it.")


class Host(InCell, models.Model):
    """A hypervisor, which the API also shows as a compute service. Its ids are its mapping's."""

    id = models.BigIntegerField(primary_key=True)
    name = models.CharField(max_length=255, unique=True)
    uuid = models.UUIDField(unique=True, help_text="Also its resource provider's.")
    service_uuid = models.UUIDField(unique=True)
    driver = models.CharField(max_length=32)
    sealed_uri = models.TextField(default="", help_text="How the driver connects to it, if it needs to.")
    migration_address = models.CharField(
        max_length=255, null=True, help_text="Where live migrations reach it. Null for the host in its URI."
    )

    vcpus = models.PositiveIntegerField()
    memory_mb = models.PositiveBigIntegerField()
    disk_gb = models.PositiveBigIntegerField()
    address = models.GenericIPAddressField(default="127.0.0.1")
    hypervisor_type = models.CharField(max_length=64, default="")
    hypervisor_version = models.BigIntegerField(default=0)
    traits = models.JSONField(default=list, help_text="Those that its driver reported.")
    cpu_info = models.JSONField(default=dict)
    enforces_security_groups = models.BooleanField(null=True, help_text="As its driver last reported.")
    separates_vlans = models.BooleanField(null=True, help_text="As its driver last reported.")
    allows_unprotected = models.BooleanField(
        null=True, help_text="Its operator lets it take ports that it cannot filter or separate."
    )
    warnings = models.JSONField(null=True, help_text="Sentences on what it cannot do, for its operator.")
    hostname = models.CharField(max_length=255, null=True, help_text="What the machine calls itself.")
    chassis = models.CharField(max_length=255, null=True, help_text="A copy of what its `OvnHost` says.")
    storage_id = models.CharField(
        max_length=64, null=True, help_text="Hosts with the same one share the storage of guests' own disks."
    )
    machine_uuid = models.UUIDField(null=True, help_text="What its firmware calls the machine, if it says.")

    node_uuid = models.UUIDField(null=True, help_text="The bare-metal node whose BMC controls it.")
    node_name = models.CharField(max_length=255, null=True)
    bmc_problem = models.TextField(null=True, help_text="Why a fence would not work, at the last check.")
    bmc_is_wrong = models.BooleanField(null=True, help_text="That BMC was seen to control another machine.")
    bmc_checked_at = models.DateTimeField(null=True)

    disabled = models.BooleanField(default=False, help_text="Takes no new servers.")
    disabled_reason = models.CharField(max_length=255, null=True)
    forced_down = models.BooleanField(default=False, help_text="An operator vouches that it is fenced.")
    unreachable_since = models.DateTimeField(null=True, help_text="Null while it answers its checks.")
    recovered_at = models.DateTimeField(null=True, help_text="When it last began to answer again.")
    fence = models.CharField(max_length=16, null=True, help_text="`fencing` or `fenced`, by its BMC.")
    answered_fenced = models.BooleanField(
        null=True, help_text="It has answered since it was fenced, so a later silence proves nothing."
    )
    silent_with_many = models.BooleanField(
        null=True, help_text="It fell silent with too many others to be fenced, and has not answered since."
    )

    created_at = models.DateTimeField(auto_now_add=True)
    updated_at = models.DateTimeField(null=True)

    @property
    def uri(self) -> str:
        return secrets.decrypt(self.sealed_uri) if self.sealed_uri else ""

    @property
    def state(self) -> HostState:
        return state_of(self.forced_down, self.fence, self.unreachable_since)

    @property
    def is_down(self) -> bool:
        """One that nobody is checking is not down, though the API does not call it up either."""
        return self.state is not HostState.UP

    @property
    def is_fenced(self) -> bool:
        """Whether what it holds may be given away."""
        return self.state is HostState.FENCED and not self.is_in_doubt

    @property
    def is_in_doubt(self) -> bool:
        """It was fenced, has answered since, and is now silent. So it may be running guests after all."""
        return self.state is HostState.FENCED and bool(self.answered_fenced and self.unreachable_since)

    @property
    def is_off(self) -> bool:
        """Fenced, and silent too. One that an operator has forced down may answer all the same."""
        return self.is_fenced and self.unreachable_since is not None

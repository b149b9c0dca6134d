"""Compute's tables. Those marked `InCell` are in each cell, and the rest in the control database."""

from compute.models.action_log import Action, ActionEvent
from compute.models.aggregates import Aggregate
from compute.models.cells import CellRecord, Hold, Mark
from compute.models.consoles import ConsoleKind, ConsoleToken
from compute.models.drains import Drain, DrainStatus
from compute.models.flavors import Flavor, FlavorAccess
from compute.models.hosts import Host, HostMapping
from compute.models.keypairs import Keypair, KeyType
from compute.models.mappings import InstanceMapping, RequestSpec
from compute.models.moves import Migration, MigrationStatus, MigrationType, Move
from compute.models.quotas import Headroom, Quota, QuotaClass
from compute.models.recoveries import (
    HoldCause,
    Recovery,
    RecoveryPause,
    RecoveryStatus,
    Restart,
    RestartStatus,
)
from compute.models.server_groups import GroupPolicy, ServerGroup
from compute.models.servers import EmbeddedFlavor, Server
from compute.models.simulated import SimulatedFault, SimulatedGuest

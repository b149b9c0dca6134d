"""Compute's tables. Those marked `InCell` are in each cell, and the rest in the control database."""

from compute.models.action_log import Action, ActionEvent
from compute.models.aggregates import Aggregate
from compute.models.flavors import Flavor, FlavorAccess
from compute.models.hosts import Host, HostMapping
from compute.models.keypairs import Keypair, KeyType
from compute.models.mappings import InstanceMapping, RequestSpec
from compute.models.quotas import Quota, QuotaClass
from compute.models.servers import EmbeddedFlavor, Server
from compute.models.simulated import SimulatedFault, SimulatedGuest

__all__ = [
    "Action",
    "ActionEvent",
    "Aggregate",
    "EmbeddedFlavor",
    "Flavor",
    "FlavorAccess",
    "Host",
    "HostMapping",
    "InstanceMapping",
    "KeyType",
    "Keypair",
    "Quota",
    "QuotaClass",
    "RequestSpec",
    "Server",
    "SimulatedFault",
    "SimulatedGuest",
]

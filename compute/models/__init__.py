"""Compute's tables. Those marked `InCell` are in each cell, and the rest in the control database."""

from compute.models.aggregates import Aggregate
from compute.models.flavors import Flavor, FlavorAccess
from compute.models.hosts import Host, HostMapping
from compute.models.keypairs import Keypair, KeyType
from compute.models.quotas import Quota, QuotaClass

__all__ = [
    "Aggregate",
    "Flavor",
    "FlavorAccess",
    "Host",
    "HostMapping",
    "KeyType",
    "Keypair",
    "Quota",
    "QuotaClass",
]

"""Ports, portgroups and chassis."""

from collections.abc import Iterable
from typing import Any
from uuid import UUID

from django.db.models import Q, QuerySet

from baremetal import fields, policies
from baremetal.models import Chassis, Node, Port, Portgroup
from baremetal.queries import scope
from cloudsite.core.policy import Caller


def ports(caller: Caller) -> QuerySet[Port]:
    caller.require(policies.PORT_LIST)
    return scope.narrowed(Port.objects.all(), caller, policies.PORT_LIST_ALL, "node__owner")


def find_port(caller: Caller, uuid: str | UUID) -> Port:
    return scope.one(ports(caller), fields.IDENTIFIER.clean("port", uuid))


def portgroups(caller: Caller) -> QuerySet[Portgroup]:
    caller.require(policies.PORTGROUP_LIST)
    return scope.narrowed(Portgroup.objects.all(), caller, policies.PORTGROUP_LIST_ALL, "node__owner")


def find_portgroup(caller: Caller, ident: str | UUID) -> Portgroup:
    return scope.one(portgroups(caller), ident)


def matching(
    rows: QuerySet[Any], nodes: Iterable[Node], address: str | None, groups: Iterable[Portgroup]
) -> QuerySet[Any]:
    """Those of the ports or portgroups that are on all the `nodes` and in all the `groups`."""
    rows = rows.filter(*(Q(node=node) for node in nodes), *(Q(portgroup=group) for group in groups))
    return rows.filter(address=address) if address else rows


def chassis(caller: Caller) -> QuerySet[Chassis]:
    caller.require(policies.CHASSIS_GET)
    return Chassis.objects.all()


def find_chassis(caller: Caller, uuid: str | UUID) -> Chassis:
    return scope.one(chassis(caller), fields.IDENTIFIER.clean("chassis", uuid))

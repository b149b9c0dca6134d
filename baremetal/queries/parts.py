"""Ports, portgroups and chassis."""

from uuid import UUID

from django.db.models import QuerySet

from baremetal import fields, policies
from baremetal.models import Chassis, Port, Portgroup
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


def chassis(caller: Caller) -> QuerySet[Chassis]:
    caller.require(policies.CHASSIS_GET)
    return Chassis.objects.all()


def find_chassis(caller: Caller, uuid: str | UUID) -> Chassis:
    return scope.one(chassis(caller), fields.IDENTIFIER.clean("chassis", uuid))

"""Security groups and their rules."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any
from uuid import UUID

from django.db import models
from django.db.models import Q

from cloudsite.core.db import CONTROL, DatabaseUnavailable, locked, on_commit, transaction
from cloudsite.core.db.prepared import Param, Prepared
from cloudsite.core.errors import BadRequest, Conflict
from cloudsite.core.operations import actions as operations
from cloudsite.core.values import looks_like_uuid
from cloudsite.network import protocols
from cloudsite.network.models import DEFAULT_GROUP, Rule, SecurityGroup
from cloudsite.network.store import changes, locks, quotas, resources

RULES_LISTENER = "compute.announce_rules"

_DEFAULT_GROUP = Prepared(
    lambda: SecurityGroup.objects.filter(
        project_id=Param("project", models.CharField()), name=DEFAULT_GROUP
    ).values_list("id", flat=True)
)


def notify_compute() -> None:
    """Tell Compute that some server's rules may have changed. Compute also polls.

    It is done after the commit, so that changes do not queue for the listener's one row.
    """
    on_commit(CONTROL, _wake_listener)


def _wake_listener() -> None:
    with suppress(DatabaseUnavailable):
        operations.wake(CONTROL, subject=RULES_LISTENER)


def find_group(project_id: str, reference: str) -> UUID:
    if reference == DEFAULT_GROUP:
        return default_group(project_id)
    matches = Q(name=reference) | Q(pk=reference) if looks_like_uuid(reference) else Q(name=reference)
    found = list(
        SecurityGroup.objects.filter(matches, project_id=project_id).values_list("id", flat=True)[:2]
    )
    if not found:
        raise BadRequest(f"Security group {reference[:255]} not found.", "SecurityGroupNotFound")
    if len(found) > 1:
        raise Conflict(
            f"Multiple security groups found matching '{reference}'. Use an ID to be more specific."
        )
    return found[0]


def default_group(project_id: str) -> UUID:
    """The project's `default` group, made on first use: anything may leave, and members may enter."""
    if found := _DEFAULT_GROUP.first(project=project_id):
        return found
    with locked(CONTROL, f"default-security-group:{project_id}"):
        if found := _DEFAULT_GROUP.first(project=project_id):
            return found
        group = insert_group(project_id, DEFAULT_GROUP, "Default security group")
        _allow_all(group, "ingress", remote_group=group)
        return group.id


def insert_group(project_id: str, name: str, description: str, **more: Any) -> SecurityGroup:
    group = SecurityGroup.objects.create(project_id=project_id, name=name, description=description, **more)
    _allow_all(group, "egress")
    changes.record_row(group)
    return group


def create(project_id: str, name: str, description: str) -> SecurityGroup:
    _refuse_default(name)
    with transaction(CONTROL):
        quotas.hold(project_id)
        default_group(project_id)
        quotas.make_room(project_id, "security_group")
        quotas.make_room(project_id, "security_group_rule", 2)
        return insert_group(project_id, name, description)


def update(group: SecurityGroup, fields: Mapping[str, Any]) -> SecurityGroup:
    with transaction(CONTROL):
        group = locks.for_update(group)
        if (name := fields.get("name", group.name)) != group.name:
            if group.name == DEFAULT_GROUP:
                raise Conflict(
                    "The default security group cannot be renamed.", "SecurityGroupCannotUpdateDefault"
                )
            _refuse_default(name)
        resources.revise(group, **fields)
    return group


def delete(group: SecurityGroup) -> None:
    with transaction(CONTROL):
        group = locks.for_update(group)
        if group.memberships.exists():
            raise Conflict(
                f"Security Group {group.id} in use. Take its ports out first.", "SecurityGroupInUse"
            )
        changes.record(
            SecurityGroup, Rule.objects.filter(remote_group=group).values_list("security_group", flat=True)
        )
        resources.delete(group)
        notify_compute()


def add_rule(group: SecurityGroup, rule: Rule) -> None:
    with transaction(CONTROL):
        quotas.make_room(group.project_id, "security_group_rule")  # Its lock also keeps out duplicates.
        locks.for_share(SecurityGroup, {group.id, rule.remote_group_id or group.id})
        for other in group.rules.all():
            if _meaning(other) == _meaning(rule):
                message = f"Security group rule already exists. Rule id is {other.id}."
                raise Conflict(message, "SecurityGroupRuleExists")
        rule.save(force_insert=True)
        resources.revise(group)
        notify_compute()


def delete_rule(rule: Rule) -> None:
    with transaction(CONTROL):
        resources.revise_all(SecurityGroup.objects.filter(pk=rule.security_group_id))
        locks.for_update(rule).delete()
        notify_compute()


def _refuse_default(name: str) -> None:
    if name.lower() == DEFAULT_GROUP:
        raise Conflict("Default security group already exists.", "SecurityGroupDefaultAlreadyExists")


def _meaning(rule: Rule) -> tuple[object, ...]:
    prefix = rule.given_prefix or rule.remote_ip_prefix
    remote = None if prefix in ("0.0.0.0/0", "::/0") else prefix
    traffic = protocols.number(rule.protocol, rule.ethertype), rule.port_range_min, rule.port_range_max
    return rule.direction, rule.ethertype, traffic, remote, rule.remote_group_id


def _allow_all(group: SecurityGroup, direction: str, remote_group: SecurityGroup | None = None) -> None:
    Rule.objects.bulk_create(
        Rule(
            project_id=group.project_id,
            security_group=group,
            direction=direction,
            ethertype=ethertype,
            remote_group=remote_group,
        )
        for ethertype in ("IPv4", "IPv6")
    )

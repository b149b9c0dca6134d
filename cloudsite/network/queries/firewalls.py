"""Tell cheaply whether a server's security rules may have changed."""

from collections import defaultdict
from collections.abc import Collection
from uuid import UUID

from django.db.models import Count, Max, Sum

from cloudsite.network.models import Membership, Port, Rule


def firewall_versions(server_ids: Collection[str]) -> dict[str, str]:
    """Text for each server that changes whenever its `interfaces` or their rules do. Four queries."""
    ports = Port.objects.filter(device_id__in=server_ids, position__isnull=False)
    memberships = Membership.objects.filter(port__in=ports)
    naming_groups = Rule.objects.filter(security_group__in=memberships.values("group")).exclude(
        remote_group=None
    )
    members = Membership.objects.filter(group__in=naming_groups.values("remote_group")).values_list("group")
    states = {
        group: str(state)
        for group, *state in members.annotate(Count("pk"), Max("pk"), Sum("port__revision_number"))
    }
    remotes: defaultdict[UUID, list[str]] = defaultdict(list)
    for group, remote in naming_groups.order_by("pk").values_list("security_group", "remote_group"):
        remotes[group].append(states.get(remote, ""))

    parts: defaultdict[str, list[str]] = defaultdict(list)
    for server, *port in ports.values_list("device_id", "pk", "revision_number", "network__revision_number"):
        parts[server].append(str(port))
    joined = memberships.values_list("port__device_id", "port", "group", "group__revision_number")
    for server, port_id, group, revision in joined:
        parts[server].append(f"{port_id} {group} {revision} {remotes[group]}")
    return {server: " ".join(sorted(parts[server])) for server in server_ids}

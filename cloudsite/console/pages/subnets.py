"""The ranges of a network."""

import re
from operator import attrgetter

from cloudsite.console.dialogs import Dialog, EditDialog, dialog, listed, switch, text
from cloudsite.console.queries import networking
from cloudsite.console.wording import counted
from cloudsite.core.errors import InvalidField
from cloudsite.core.policy import Caller
from cloudsite.network import backend, policies
from cloudsite.network.actions import subnets
from cloudsite.network.models import Ipv6Mode, Network, Subnet
from cloudsite.network.queries import resources

MOST_DNS_SERVERS = 5


class _Settings(Dialog):
    dns_nameservers = text("DNS servers", "With commas between.", required=False)
    gateway_ip = text("Gateway", required=False, longest=45)
    pool = text(
        "Addresses to give out",
        "As in 192.168.10.50-192.168.10.99, with commas between ranges.",
        required=False,
        longest=2000,
    )

    def clean_dns_nameservers(self) -> list[str]:
        if len(found := list(dict.fromkeys(listed(self.cleaned_data["dns_nameservers"])))) > MOST_DNS_SERVERS:
            self.add_error("dns_nameservers", f"Give at most {MOST_DNS_SERVERS}.")
        return found

    def clean_pool(self) -> list[list[str]]:
        pairs = [
            each.split("-") for each in listed(re.sub(r"\s*[-\u2013]\s*", "-", self.cleaned_data["pool"]))
        ]
        if any(len(each) != 2 for each in pairs):
            self.add_error("pool", "Each range is its first and its last address, with a hyphen between.")
        return pairs


class WithSubnet(_Settings):
    cidr = text(
        "Addresses",
        "As in 192.168.10.0/24 or fd00:10::/64. Its first is the gateway, and the rest are given out.",
        longest=43,
    )

    def add_subnet(self, network: Network) -> Subnet:
        given = self.cleaned_data
        version = 6 if ":" in given["cidr"] else 4
        fields: subnets.Fields = {"network_id": str(network.id), "cidr": given["cidr"], "ip_version": version}
        fields["dns_nameservers"] = given["dns_nameservers"]
        if given["gateway_ip"]:
            fields["gateway_ip"] = given["gateway_ip"]
        if given["pool"]:
            fields["allocation_pools"] = given["pool"]
        if network.external:
            if not given["pool"]:
                raise InvalidField(
                    "pool", "Other machines are on an external network. Say which addresses are free."
                )
            fields["enable_dhcp"] = False
        elif version == 6 and given["cidr"].endswith("/64") and backend.can_route() and not given["pool"]:
            fields |= {"ipv6_ra_mode": Ipv6Mode.SLAAC, "ipv6_address_mode": Ipv6Mode.SLAAC}
        return subnets.create(self.caller, network.project_id, fields)


@dialog("add-subnet", policies.SUBNET.create.policy, "Add subnet")
class Add(WithSubnet):
    find = resources.get_network
    title = "Add a subnet to {}"
    field_order = ("cidr",)
    rare = ("gateway_ip", "pool")

    def perform(self) -> str:
        return f"Added {self.add_subnet(self.subject).cidr} to {self.called}."


class _OnSubnet(Dialog):
    call = attrgetter("cidr")

    @staticmethod
    def find(caller: Caller, id: str) -> Subnet:
        return resources.get(caller, Subnet, id)


@dialog("edit-subnet", policies.SUBNET.update.policy, "Edit")
class Edit(_OnSubnet, _Settings, EditDialog):
    about = "A running guest hears of a change when it next asks DHCP."
    enable_dhcp = switch("DHCP")

    def prepare(self) -> None:
        pools = ", ".join(map("-".join, self.subject.allocation_pools))
        self.initial = {"dns_nameservers": ", ".join(self.subject.dns_nameservers), "pool": pools}

    def perform(self) -> str:
        changes = {
            "allocation_pools" if name == "pool" else name: value for name, value in self.changes.items()
        }
        if changes.get("gateway_ip") == "":
            changes["gateway_ip"] = None
        subnets.update(self.caller, self.subject, subnets.Changes(**changes))  # type: ignore[typeddict-item]
        return f"Saved {self.called}."


@dialog("delete-subnet", policies.SUBNET.delete.policy, "Delete", danger=True)
class Delete(_OnSubnet):
    title = "Delete subnet {}?"

    def prepare(self) -> None:
        if count := networking.holders_in(self.subject):
            if self.subject.is_autoconfigured:
                self.warning = f"This takes an address from {counted(count, 'interface')} of servers."
            else:
                self.blocked = "Servers have addresses in it. Detach their interfaces first."

    def perform(self) -> str:
        subnets.delete(self.caller, self.subject)
        return f"Deleted {self.called}."

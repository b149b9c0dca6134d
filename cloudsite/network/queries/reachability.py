"""Follow one packet through the rows, as OVN would carry it, and say what lets it on or stops it.

No packet is sent. Nothing is told of a port, a router or a network that the caller may not see.
"""

from dataclasses import dataclass
from enum import StrEnum
from ipaddress import ip_network

from cloudsite.core.policy import Caller
from cloudsite.network import backend, ranges
from cloudsite.network.models import (
    Address,
    Chassis,
    FloatingIp,
    Network,
    Port,
    Resource,
    Router,
    RouterPort,
    Rule,
    SecurityGroup,
    Subnet,
)
from cloudsite.network.queries import resources, rules
from cloudsite.network.queries.rules import Traffic
from cloudsite.network.ranges import ANYWHERE

_MOST_HOPS = 16


class Verdict(StrEnum):
    YES = "yes"
    UNSURE = "unsure"
    """It depends on something that is not Cloudsite's, or not the caller's."""
    NO = "no"


@dataclass(frozen=True, slots=True)
class Step:
    verdict: Verdict
    text: str
    group: SecurityGroup | None = None
    """One in which a rule allows it, or could."""


@dataclass(frozen=True, slots=True)
class End:
    name: str
    ip: str
    """One address, or one of `ANYWHERE` for every address outside."""
    held: Address | None = None
    """Its row, if it is a fixed address of a port that the caller may see."""
    is_filtered: bool = True
    """False on a host that enforces no security group."""


def verdict_of(steps: list[Step]) -> Verdict:
    return max((each.verdict for each in steps), key=list(Verdict).index)


def trace(caller: Caller, source: End, target: End, traffic: Traffic) -> list[Step]:
    """The ends have one IP version. Only the last step can be a no."""
    packet = _Packet(caller, source, target)
    try:
        packet.send(traffic)
    except _Stopped as stop:
        return [*packet.steps, stop.step]
    return packet.steps


class _Stopped(Exception):
    def __init__(self, text: str, verdict: Verdict = Verdict.NO, group: SecurityGroup | None = None) -> None:
        self.step = Step(verdict, _sentence(text), group)


class _Packet:
    def __init__(self, caller: Caller, source: End, target: End, *, is_reply: bool = False) -> None:
        self.caller, self.source, self.target, self.is_reply = caller, source, target, is_reply
        self.sender, self.to = source.ip, target.ip  # As they are after each translation.
        self.version = ranges.version_of(self.to)
        self.steps: list[Step] = []
        self.is_routed = False

    def send(self, traffic: Traffic) -> None:
        if held := self.source.held:
            self._filter(held, self.source, "egress", self.to, traffic)
        if arrived := self._carry(*(self._leave(held) if held else self._enter())):
            self._filter(arrived, self.target, "ingress", self.sender, traffic)
            if self.is_routed:
                self._check_reply(arrived)

    def _leave(self, held: Address) -> tuple[Network, str]:
        """The network and the next hop that its guest chooses."""
        subnet = held.subnet
        own = Subnet.objects.filter(addresses__port=held.port_id)
        if any(_covers(each.cidr, self.to) for each in own):
            if self.target.held and self.target.held.subnet.network_id != subnet.network_id:
                raise _Stopped(
                    f"{self.to} is within the range of {self._name(subnet.network)}, "
                    "but on another network. The two ranges overlap."
                )
            self._say(f"{self.to} is on {self._name(subnet.network)} too, so no router is needed.")
            return subnet.network, self.to
        routes = [
            *subnet.host_routes,
            *([[ANYWHERE[self.version], subnet.gateway_ip]] if subnet.gateway_ip else []),
        ]
        if (hop := _best(routes, self.to)) is None:
            raise _Stopped(f"There is no route: the subnet {subnet.cidr} has no gateway.")
        return subnet.network, hop

    def _enter(self) -> tuple[Network, str]:
        """Where it comes in from outside."""
        if (held := self.target.held) is None:
            if floating := resources.visible(self.caller, FloatingIp).filter(ip=self.to).first():
                return floating.network, self.to
            raise _Stopped("Neither end is in this cloud, as far as you may see it.", Verdict.UNSURE)
        subnet, network = held.subnet, held.subnet.network
        if _covers(subnet.cidr, self.sender):
            self._say(
                f"{self.sender} is a neighbour on {self._name(network)}, whose own rules are not known.",
                Verdict.UNSURE,
            )
            return network, self.to
        if network.external:
            self._say(f"{self.to} is on {self._name(network)}, which the outside reaches.")
            return network, self.to
        routers = Router.objects.filter(router_ports__port__addresses__subnet=subnet)
        gateways = RouterPort.objects.filter(router__in=routers, is_gateway=True).values("port")
        for door in Address.objects.filter(port__in=gateways, subnet__ip_version=self.version):
            if self.version == 6 or not RouterPort.objects.get(port=door.port_id).router.enable_snat:
                self._say(f"The outside must route {subnet.cidr} to {door.ip}.", Verdict.UNSURE)
                return door.subnet.network, door.ip
        if _is_physical(network) and not routers:
            self._say(f"The physical network must route to {subnet.cidr}.", Verdict.UNSURE)
            return network, self.to
        raise _Stopped(
            f"{self.to} is a private address, which the outside cannot reach. It needs a floating IP."
        )

    def _carry(self, network: Network, hop: str) -> Address | None:
        """Returns the address at which it arrives, or None if it leaves the cloud."""
        for _ in range(_MOST_HOPS):
            if not self._is_visible(network):
                raise _Stopped("It goes on to another project's network.", Verdict.UNSURE)
            if not network.admin_state_up:
                raise _Stopped(f"{self._name(network)} is switched off.")
            found = Address.objects.filter(subnet__network=network, ip=hop, port__isnull=False).first()
            if found is None:
                return self._go_outside(network, hop)
            floating = FloatingIp.objects.filter(holder=found.port_id).first()
            link = RouterPort.objects.filter(port=found.port_id).first()
            if self.is_reply and hop == self.to:
                return found
            if floating:
                network, hop = self._route(self._translate(floating))
            elif link and hop != self.to:
                if link.is_gateway and not self._is_visible(link.router):
                    raise _Stopped("It is handed to another project's router.", Verdict.UNSURE)
                if found.port and not found.port.admin_state_up:
                    raise _Stopped(
                        f"The port of {self._name(link.router)} on {self._name(network)} is switched off."
                    )
                if link.is_gateway and self.version == 4 and link.router.enable_snat:
                    raise _Stopped(
                        f"{self._name(link.router)} lets in from outside only what is for a floating IP."
                    )
                network, hop = self._route(link.router)
            else:
                return self._arrive(found, is_router=link is not None)
        raise _Stopped("The routes lead round in a circle.")

    def _go_outside(self, network: Network, hop: str) -> Address | None:
        name, held = self._name(network), self.target.held
        if not _is_physical(network) and hop == self.to:
            raise _Stopped(f"Nothing on {name} has the address {hop}.")
        if not _is_physical(network):
            raise _Stopped(
                f"There is no route: no router has the address {hop} on {name}. Connect its subnet to one."
            )
        if held is None:
            is_public = self.to in ANYWHERE.values() or ip_network(self.to).is_global
            # Without a router's translation, the outside needs a route to the sender's own range.
            is_answerable = self.is_reply or not self.is_routed or self.sender != self.source.ip
            verdict = Verdict.YES if network.external and is_public and is_answerable else Verdict.UNSURE
            self._say(f"It leaves the cloud by {name}. The physical network decides the rest.", verdict)
            return None
        if not _is_physical(held.subnet.network):
            raise _Stopped(
                f"There is no route to {held.subnet.cidr}, so it is sent out by {name}. "
                "Connect both subnets to one router, or use a floating IP."
            )
        self._say(
            f"No router of this cloud leads from {name} to {held.subnet.cidr}, so a physical one must.",
            Verdict.UNSURE,
        )
        return held

    def _arrive(self, found: Address, *, is_router: bool) -> Address:
        if found.ip != self.to:
            raise _Stopped(
                f"It is handed to the guest at {found.ip}, which may or may not pass it on.", Verdict.UNSURE
            )
        if self.target.held and found.pk != self.target.held.pk:
            raise _Stopped(f"From there, {self.to} is the address of something else. The two ranges overlap.")
        if is_router:
            raise _Stopped(
                f"{self.to} is a router's own address, which answers pings at most.", Verdict.UNSURE
            )
        if not self._is_visible(found.port):
            raise _Stopped(f"{self.to} is another project's, whose rules decide.", Verdict.UNSURE)
        return found

    def _translate(self, floating: FloatingIp) -> Router:
        if not self._is_visible(floating):
            raise _Stopped(f"{floating.ip} is another project's, whose rules decide.", Verdict.UNSURE)
        if not (floating.router and floating.fixed_ip):
            raise _Stopped(f"The floating IP {floating.ip} leads nowhere. Associate it with a server.")
        self._say(f"The floating IP {floating.ip} leads to {floating.fixed_ip}.")
        self.to = floating.fixed_ip
        return floating.router

    def _route(self, router: Router) -> tuple[Network, str]:
        name, self.is_routed = self._name(router), True
        if not router.admin_state_up:
            raise _Stopped(f"{name} is switched off.")
        held = Address.objects.filter(port__router_ports__router=router, subnet__ip_version=self.version)
        gateway = held.filter(port__router_ports__is_gateway=True).first()
        legs = list(held.select_related("subnet__network", "port"))
        routes = [*([each.subnet.cidr, self.to] for each in legs), *router.routes]
        if gateway and gateway.subnet.gateway_ip:
            routes.append([ANYWHERE[self.version], gateway.subnet.gateway_ip])
        hop = _best(routes, self.to)
        if not (hop and (leg := next((each for each in legs if _covers(each.subnet.cidr, hop)), None))):
            wanted = "Connect that subnet to it" if self.target.held else "Give it a gateway"
            raise _Stopped(f"{name} has no route to {_place(self.to)}. {wanted}.")
        if leg.port and not leg.port.admin_state_up:
            raise _Stopped(f"The port of {name} on {self._name(leg.subnet.network)} is switched off.")
        said = f"{name} sends it on to {self._name(leg.subnet.network)}"
        if gateway and leg.port_id == gateway.port_id:
            _require_chassis(name, gateway.subnet.network)
            if outer := self._masquerade(
                router, gateway, [each.subnet.cidr for each in legs if each != gateway]
            ):
                self.sender, said = outer, f"{said}, as from {outer}"
        self._say(f"{said}.")
        return leg.subnet.network, hop

    def _masquerade(self, router: Router, gateway: Address, inside: list[str]) -> str | None:
        """The sender's address beyond the gateway, if it is another."""
        if floating := router.floating_ips.filter(fixed_ip=self.sender).first():
            return floating.ip
        if self.version == 6 or not router.enable_snat:
            return None
        beyond = [to for to, hop in router.routes if any(_covers(cidr, hop) for cidr in inside)]
        if not any(_covers(cidr, self.sender) for cidr in (*inside, *beyond)):
            raise _Stopped(
                f"{self._name(router)} has no route back to {self.sender}, so does not let it out."
            )
        return gateway.ip

    def _filter(self, held: Address, end: End, direction: str, other: str, traffic: Traffic) -> None:
        port, name = Port.objects.get(addresses=held), end.name
        if not port.admin_state_up:
            raise _Stopped(f"The port of {name} is switched off.")
        if not end.is_filtered:
            self._say(f"The host of {name} enforces no security group, so no rule applies to it.")
            return
        if not port.port_security_enabled:
            self._say(f"The port of {name} has port security off, so no rule applies to it.")
            return
        groups = list(
            resources.visible(self.caller, SecurityGroup).filter(memberships__port=port).order_by("name")
        )
        theirs = Rule.objects.filter(
            security_group__memberships__port=port, direction=direction, ethertype=f"IPv{self.version}"
        )
        way, side = ("in", "from") if direction == "ingress" else ("out", "to")
        for rule in theirs.select_related("security_group", "remote_group").order_by("created_at", "id"):
            if traffic.fits(rule) and _is_remote(rule, other):
                group = rule.security_group
                said = (
                    f"The group {group.name} of {name} lets it {way}, by its rule “{rules.describe(rule)}”."
                )
                self.steps.append(Step(Verdict.YES, said, group))
                return
        if not groups:
            raise _Stopped(f"{name} is in no security group, so nothing is let {way}.")
        said = f"No rule of {name} lets {traffic} {way} {side} {_place(other)}."
        raise _Stopped(f"{said} Its groups: {', '.join(g.name for g in groups)}.", group=groups[0])

    def _check_reply(self, arrived: Address) -> None:
        """Groups let replies through by themselves, but these need a route too."""
        sender = self.source.held if self.sender == self.source.ip else None
        reply = _Packet(
            self.caller, End("", arrived.ip, arrived), End("", self.sender, sender), is_reply=True
        )
        try:
            reply._carry(*reply._leave(arrived))
        except _Stopped as stop:
            raise _Stopped(f"The reply may not get back. {stop.step.text}", stop.step.verdict) from None
        if reply.sender != self.target.ip:
            raise _Stopped(
                f"The reply takes another way, and comes from {reply.sender}, so it is not recognised."
            )

    def _say(self, text: str, verdict: Verdict = Verdict.YES) -> None:
        self.steps.append(Step(verdict, _sentence(text)))

    def _is_visible(self, row: Resource | None) -> bool:
        return row is not None and resources.visible(self.caller, type(row)).filter(pk=row.pk).exists()

    def _name(self, row: Network | Router) -> str:
        kind = type(row).__name__.lower()
        return (
            f"{kind} {row.name or str(row.id)[:8]}" if self._is_visible(row) else f"another project's {kind}"
        )


def _sentence(text: str) -> str:
    """A name that begins it keeps its case."""
    return text[0].upper() + text[1:] if text.startswith(("router ", "network ", "another ")) else text


def _require_chassis(router: str, outside: Network) -> None:
    """A gateway runs on a machine that has its physical network."""
    if backend.uses_ovn() and outside.physical_network:
        able = Chassis.objects.filter(is_gateway=True).values_list("physical_networks", flat=True)
        if not any(outside.physical_network in each for each in able):
            raise _Stopped(f"No machine of the cloud can carry the gateway of {router}. Tell an operator.")


def _is_physical(network: Network) -> bool:
    """Whether machines and routers that are not the cloud's may be on it. The simulator's VLANs have none."""
    is_simulated = backend.can_route() and not backend.uses_ovn()
    return network.external or (bool(network.physical_network) and not is_simulated)


def _place(ip: str) -> str:
    return "the internet" if ip in ANYWHERE.values() else ip


def _covers(cidr: str, ip: str) -> bool:
    outer, inner = ip_network(cidr, strict=False), ip_network(ip)
    return outer.version == inner.version and outer.prefixlen <= inner.prefixlen and inner[0] in outer


def _best(routes: list[list[str]], ip: str) -> str | None:
    """The next hop of the longest prefix. Of two alike, the first."""
    fitting = (each for each in routes if _covers(each[0], ip))
    return max(fitting, key=lambda each: ip_network(each[0]).prefixlen, default=[None, None])[1]


def _is_remote(rule: Rule, ip: str) -> bool:
    """A group stands for the fixed addresses of its ports, and not for their address pairs."""
    if rule.remote_group_id is None:
        return not rule.remote_ip_prefix or _covers(rule.remote_ip_prefix, ip)
    return Address.objects.filter(ip=ip, port__memberships__group=rule.remote_group_id).exists()

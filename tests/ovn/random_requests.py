"""A tenant who changes its networks at random. Many of its requests are refused, as a careless user's are."""

from collections import defaultdict

MOST = {"network": 3, "subnet": 6, "port": 8, "router": 2, "security_group": 3, "floatingip": 4}


class RandomTenant:
    """`send(method, path, body)` returns the body of an answer that succeeded, and otherwise None."""

    def __init__(self, send, chance, external_id):
        self.send, self.chance, self.external_id = send, chance, external_id
        self.own = defaultdict(dict)
        """By kind and id, as each was last seen."""
        self._moves = {
            self.create_network: 2,
            self.create_subnet: 4,
            self.create_port: 6,
            self.create_router: 1,
            self.create_group: 1,
            self.create_rule: 3,
            self.create_floating_ip: 2,
            self.change_network: 2,
            self.change_subnet: 3,
            self.change_port: 8,
            self.change_router: 3,
            self.add_interface: 4,
            self.remove_interface: 1,
            self.move_floating_ip: 4,
            self.delete_something: 6,
        }

    def act(self):
        """Make one request, and return the name of the move."""
        while True:
            (move,) = self.chance.choices(list(self._moves), list(self._moves.values()))
            try:
                move()
            except _NotNow:
                continue
            return move.__name__

    def create_network(self):
        self._create("network", mtu=self._either(1300, 1400))

    def create_subnet(self):
        number, mode = (
            self.chance.randrange(200),
            self._either("slaac", "dhcpv6-stateful", "dhcpv6-stateless"),
        )
        v4 = {"ip_version": 4, "cidr": f"172.20.{number}.0/24"}
        v6 = {
            "ip_version": 6,
            "cidr": f"fd00:{number + 1}::/64",
            "ipv6_ra_mode": mode,
            "ipv6_address_mode": mode,
        }
        self._create("subnet", network_id=self.any("network")["id"], **self._either(v4, v4, v6))

    def create_port(self):
        self._create("port", network_id=self.any("subnet")["network_id"])

    def create_router(self):
        self._create("router", external_gateway_info={"network_id": self.external_id})

    def create_group(self):
        self._create("security_group")

    def create_rule(self):
        port = self.chance.randrange(1, 1000)
        self._create(
            "security_group_rule",
            security_group_id=self.any("security_group")["id"],
            remote_group_id=self._either(None, self.any("security_group")["id"]),
            direction=self._either("ingress", "egress"),
            protocol="tcp",
            port_range_min=port,
            port_range_max=port + 1,
        )

    def create_floating_ip(self):
        self._create("floatingip", floating_network_id=self.external_id)

    def change_network(self):
        change = self._either({"mtu": self.chance.randrange(1280, 1400)}, {"admin_state_up": self._flag()})
        self._update("network", self.any("network"), **change)

    def change_subnet(self):
        subnet = self.any("subnet")
        neighbour = _host(subnet, self.chance.randrange(90, 99))
        anywhere = "0.0.0.0/0" if subnet["ip_version"] == 4 else "::/0"
        change = self._either(
            {"dns_nameservers": [neighbour]},
            {"enable_dhcp": self._flag()},
            {"host_routes": [{"destination": anywhere, "nexthop": neighbour}]},
            {"gateway_ip": self._either(None, _host(subnet, 1))},
        )
        self._update("subnet", subnet, **change)

    def change_port(self):
        port = self.any("port")
        neighbours = [each for each in self.own["port"].values() if each["network_id"] == port["network_id"]]
        shared = [{"ip_address": each["ip_address"]} for each in self._either(*neighbours)["fixed_ips"][:1]]
        subnets = [id for id, each in self.own["subnet"].items() if each["network_id"] == port["network_id"]]
        groups = [id for id in self.own["security_group"] if self._flag()]
        change = self._either(
            {"admin_state_up": self._flag()},
            {"port_security_enabled": True, "security_groups": groups},
            {"port_security_enabled": False, "security_groups": [], "allowed_address_pairs": []},
            {"allowed_address_pairs": shared},
            {"allowed_address_pairs": shared},
            {"allowed_address_pairs": []},
            {"extra_dhcp_opts": [{"opt_name": "ntp-server", "opt_value": self._either(None, "192.0.2.9")}]},
            {"fixed_ips": [{"subnet_id": id} for id in subnets if self._flag()]},
        )
        self._update("port", port, **change)

    def change_router(self):
        route = {"destination": "192.0.2.0/24", "nexthop": _host(self.any("subnet"), 99)}
        change = self._either(
            {"external_gateway_info": self._either({}, *[{"network_id": self.external_id}] * 3)},
            {"admin_state_up": self._flag()},
            {"routes": self._either([], [route])},
        )
        self._update("router", self.any("router"), **change)

    def add_interface(self):
        self._interface("add", self._either(*["subnet"] * 5, "port"))

    def remove_interface(self):
        self._interface("remove", "subnet")

    def move_floating_ip(self):
        port_id = self.any("port")["id"] if self._flag() else None
        self._update("floatingip", self.any("floatingip"), port_id=port_id)

    def delete_something(self):
        kind = self._either(*MOST, "port", "security_group_rule")
        id = self.any(kind)["id"]
        if self.send("DELETE", f"{_path(kind)}/{id}", None) is not None:
            for things in self.own.values():
                for gone in [key for key, each in things.items() if id in each.values()]:
                    del things[gone]

    def any(self, kind):
        if not self.own[kind]:
            raise _NotNow
        return self.chance.choice(list(self.own[kind].values()))

    def _either(self, *choices):
        return self.chance.choice(choices)

    def _flag(self):
        return self.chance.random() < 0.65

    def _interface(self, verb, kind):
        path = f"/routers/{self.any('router')['id']}/{verb}_router_interface"
        id = self.any(kind)["id"]
        if self.send("PUT", path, {f"{kind}_id": id}) and kind == "port":
            del self.own[kind][id]

    def _create(self, kind, **fields):
        if len(self.own[kind]) >= MOST.get(kind, 10):
            raise _NotNow
        self._keep(kind, self.send("POST", _path(kind), {kind: fields}))

    def _update(self, kind, thing, **fields):
        self._keep(kind, self.send("PUT", f"{_path(kind)}/{thing['id']}", {kind: fields}))

    def _keep(self, kind, answer):
        if answer:
            self.own[kind][answer[kind]["id"]] = answer[kind]


class _NotNow(Exception):
    """The move needs something that the tenant lacks, or would make one too many."""


def _path(kind):
    return f"/{kind.replace('_', '-')}s"


def _host(subnet, number):
    return subnet["cidr"].partition("/")[0].removesuffix("0") + str(number)

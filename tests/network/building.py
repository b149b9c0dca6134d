class Neutron:
    """The Network API as one person uses it. Kinds are named as in bodies: `security_group`."""

    def __init__(self, person):
        self.api = person.under("/network/v2.0")
        self.caller = person.caller
        self.project_id = person.project_id

    def create(self, kind, status=201, **fields):
        return _content(kind, self.api.post(_path(kind), {kind: fields}, status=status))

    def update(self, kind, thing, status=200, **fields):
        return _content(kind, self.api.put(f"{_path(kind)}/{thing['id']}", {kind: fields}, status=status))

    def show(self, kind, thing, status=200):
        return _content(kind, self.api.get(f"{_path(kind)}/{thing['id']}", status=status))

    def delete(self, kind, thing, status=204):
        return self.api.delete(f"{_path(kind)}/{thing['id']}", status=status)

    def list(self, kind, query=""):
        return self.api.get(f"{_path(kind)}?{query}", status=200).json()[f"{kind}s"]

    def subnet(self, cidr="192.168.0.0/24", network=None, **fields):
        network = network or self.create("network", name="net")
        version = 6 if ":" in cidr else 4
        return self.create("subnet", network_id=network["id"], cidr=cidr, ip_version=version, **fields)

    def port(self, subnet, **fields):
        return self.create("port", network_id=subnet["network_id"], **fields)

    def router(self, external=None, *subnets, **fields):
        """With its gateway on the `external` network, and an interface on each subnet."""
        if external:
            fields["external_gateway_info"] = {"network_id": external["id"]}
        router = self.create("router", **fields)
        for subnet in subnets:
            self.act(router, "add_router_interface", subnet_id=subnet["id"])
        return router

    def act(self, router, action, status=200, /, **body):
        response = self.api.put(f"/routers/{router['id']}/{action}", body, status=status).json()
        return response.get("NeutronError", response)

    def floating_ip(self, external, port=None, **fields):
        port_id = port and port["id"]
        return self.create("floatingip", floating_network_id=external["id"], port_id=port_id, **fields)

    def external(self, cidr="203.0.113.0/24", **fields):
        """For an operator: an external network with one subnet."""
        network = self.create("network", name="outside", **{"router:external": True}, **fields)
        self.subnet(cidr, network, enable_dhcp=False)
        return self.show("network", network)


def ips(port):
    return [each["ip_address"] for each in port["fixed_ips"]]


def _path(kind):
    return f"/{kind.replace('_', '-')}s"


def _content(kind, response):
    return response.json()[kind if response.status_code < 400 else "NeutronError"]

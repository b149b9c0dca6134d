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


def ips(port):
    return [each["ip_address"] for each in port["fixed_ips"]]


def _path(kind):
    return f"/{kind.replace('_', '-')}s"


def _content(kind, response):
    return response.json()[kind if response.status_code < 400 else "NeutronError"]

"""What the packet tests build with: guests on the API's ports, and the wait for a change to take effect."""

from tests.network.building import ips
from tests.ovn.syncing import sync


class Site:
    def __init__(self, lab):
        self.lab = lab
        self.outside = lab.outside

    def apply(self):
        """Return when every chassis forwards as the API now says."""
        sync()
        self.lab.settle()

    def plug(self, *ports, on=None):
        """A guest on each port, on the first chassis and the second by turns."""
        guests = [(on or self.lab.chassis)[number % 2].plug(port) for number, port in enumerate(ports)]
        self.apply()
        for guest in guests:
            guest.wait()
        self.lab.settle()
        return guests

    def boot(self, *ports, on=None):
        """As `plug`, and each takes its IPv4 address, `ip`, by DHCP."""
        guests = self.plug(*ports, on=on)
        for guest in guests:
            guest.ip = guest.dhcp()["ip"]
            assert guest.ip in ips(guest.port)
        return guests

    def gateway_chassis(self, router):
        """The chassis that carries the router's gateway now, if any does."""
        south = self.lab.central.south
        names = {row["_uuid"]: row["name"] for row in south.rows("Chassis")}
        address = gateway_ip(router)
        for row in south.rows("Port_Binding"):
            if row["type"] == "chassisredirect" and f" {address}/" in row["mac"] and row["chassis"]:
                return next(each for each in self.lab.chassis if each.name == names[row["chassis"]])
        return None


def allow(neutron, group=None, direction="ingress", **rule):
    """Add a rule, to the project's default group unless another is given."""
    group = group or neutron.list("security_group", f"name=default&project_id={neutron.project_id}")[0]
    return neutron.create("security_group_rule", security_group_id=group["id"], direction=direction, **rule)


def at(ip):
    """The `fixed_ips` of a port with this address."""
    return [{"ip_address": ip}]


def gateway_ip(router):
    return router["external_gateway_info"]["external_fixed_ips"][0]["ip_address"]

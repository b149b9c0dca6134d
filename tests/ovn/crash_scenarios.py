from cloudsite.network.models import Change
from cloudsite.network.workflows.sync import SyncOvn
from tests.kit.crashes import scenario
from tests.kit.operations import start_round
from tests.network.building import Neutron


@scenario("network.sync_ovn")
def program_a_port_that_is_replaced_meanwhile(ovn, member):
    neutron = Neutron(member)
    (subnet,) = neutron.list("subnet") or [neutron.subnet()]
    ports = [neutron.port(subnet)]

    def replace_it():
        neutron.delete("port", ports.pop())
        ports.append(neutron.port(subnet))

    start_round(SyncOvn)
    yield replace_it
    assert not Change.objects.exists()
    assert [row["name"] for row in ovn.north.rows("Logical_Switch_Port")] == [ports[0]["id"]]
    neutron.delete("port", ports[0])

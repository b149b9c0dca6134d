"""The answers of "Can this reach that?", beside what real packets do."""

from itertools import permutations

import pytest

from cloudsite.network.models import Address
from cloudsite.network.queries.reachability import End, Verdict, trace, verdict_of
from cloudsite.network.queries.rules import Traffic
from tests.ovn.lab import OUTSIDE
from tests.ovn.packets.traffic import blocked, passes, tcp

pytestmark = [pytest.mark.packets, pytest.mark.long]


def test_packets_pass_where_the_answer_is_not_no_and_nowhere_else(neutron, member, public, site):
    front, back, island = (neutron.subnet(f"10.0.{number}.0/24") for number in (1, 2, 3))
    neutron.router(public, front, back)
    webs, dbs = (neutron.create("security_group", name=name)["id"] for name in ("web", "db"))
    for group, port, remote in (
        (webs, 8000, {}),
        (webs, 2200, {"remote_ip_prefix": "10.0.2.0/24"}),
        (dbs, 2200, {"remote_group_id": webs}),
    ):
        rule = {
            "direction": "ingress",
            "protocol": "tcp",
            "port_range_min": port,
            "port_range_max": port + 99,
        }
        neutron.create("security_group_rule", security_group_id=group, **rule, **remote)
    ports = [
        neutron.port(each, security_groups=[g]) for each, g in ((front, webs), (back, dbs), (island, webs))
    ]
    floating = neutron.floating_ip(public, ports[0])["floating_ip_address"]
    guests = site.boot(*ports)
    ends = [(guest, End("", guest.ip, Address.objects.get(ip=guest.ip))) for guest in guests]
    ends.append((site.outside, End("", OUTSIDE)))
    pairs = [*permutations(ends, 2), *((each, (guests[0], End("", floating))) for each in ends[1:])]

    probes = {True: [], False: []}
    for number, ((sender, source), (receiver, target)) in enumerate(pairs):
        for port in (2200 + number, 8000 + number):  # So that all can listen at once.
            verdict = verdict_of(trace(member.caller, source, target, Traffic("tcp", port)))
            probes[verdict is not Verdict.NO].append(tcp(sender, receiver, target.ip, port))
    assert len(probes[True]) == 9
    assert all(map(passes, probes[True])) and blocked(*probes[False])

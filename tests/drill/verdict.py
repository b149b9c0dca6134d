"""What must hold when a drill ends: a clean audit, and no address or claim held twice.

    verdict.check(site, control_url, cell_urls)

The second half reads the databases and the simulator's guests itself, so it does not rest on the audit.
"""

import json
from collections import Counter, defaultdict
from contextlib import closing

import psycopg2

from tests.chaos.verdict import OVERBOOKED
from tests.kit.waiting import eventually

_GUESTS = "SELECT uuid::text, host, (size->>'vcpus')::int, port_ids FROM compute_simulatedguest"
_CLAIMS = """SELECT consumer_uuid::text, p.name, amount FROM placement_allocation
    JOIN placement_inventory i ON i.id = inventory_id JOIN placement_resourceprovider p ON p.id = provider_id
    WHERE resource_class = 'VCPU'"""
_ADDRESSES = """SELECT device_id, p.id::text, subnet_id::text, ip FROM network_port p
    LEFT JOIN network_address ON port_id = p.id WHERE position IS NOT NULL"""


def check(site, control_url, cell_urls):
    """`site` is anything with `manage`, such as a `Site`. It waits for work in flight to end.

    No resize may await confirming, since that has two guests and two claims by right.
    """
    report = eventually(lambda: _audit_at_rest(site), "the work in flight to end")
    assert (report["findings"], report["unchecked"]) == ([], [])
    check_nothing_is_held_twice(control_url, cell_urls)


def check_nothing_is_held_twice(control_url, cell_urls):
    guests = [guest for url in cell_urls for guest in _rows(url, _GUESTS)]
    assert not _repeated(uuid for uuid, *_ in guests), "A server has two guests."
    assert sorted(_rows(control_url, _CLAIMS)) == sorted(guest[:3] for guest in guests)
    assert _rows(control_url, OVERBOOKED) == []

    addresses = _rows(control_url, _ADDRESSES)
    assert not _repeated((subnet, ip) for *_, subnet, ip in addresses if ip)
    ports = defaultdict(set)
    for server, port, _, ip in addresses:
        if ip:
            ports[server].add(port)
    for uuid, *_, cards in guests:
        assert set(cards) == ports[uuid], f"Guest {uuid} has cards that are not its ports, with addresses."


def _audit_at_rest(site):
    ended = site.manage("audit", "--json", check=False)
    assert ended.stdout, ended.stderr
    report = json.loads(ended.stdout)
    return not report["in_flight"] and report


def _repeated(values):
    return [value for value, times in Counter(values).items() if times > 1]


def _rows(url, statement):
    with closing(psycopg2.connect(url)) as connection, connection.cursor() as cursor:
        cursor.execute(statement)
        return cursor.fetchall()

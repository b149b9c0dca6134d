"""What the northbound database holds, and what the sync has found wrong with it."""

from cloudsite.network.drivers.ovn.rows import COLUMNS
from cloudsite.network.store import ovn_state

SECRET = 'se"cret && 1'
"""A user's text, which must never get there."""


def dump(ovn):
    """Every row, without what OVN itself writes."""
    results = ovn.north.transact(*({"op": "select", "table": table, "where": []} for table in COLUMNS))
    rows = (row for result in results for row in result["rows"])
    return {row["_uuid"][1]: {k: v for k, v in row.items() if k not in ("_version", "up")} for row in rows}


def switch_ports(ovn):
    return {row["name"]: row for row in ovn.north.rows("Logical_Switch_Port")}


def floating_nat(ovn):
    rows = ovn.north.rows("NAT")
    return [(row["external_ip"], row["logical_ip"]) for row in rows if row["type"] == "dnat_and_snat"]


def drift():
    state = ovn_state.state()
    return state.drift_found, state.drift_repaired

"""Fill a new local cloud on PostgreSQL quickly, by copying the rows of one real host and one real server.

A copy has all that its original has: mapping, request spec, claim, port, address, binding, action log,
finished operations and simulated guest. Servers go round the hosts, and hosts round the cells, so that
every page draws on every cell.
"""

import contextlib
import json
import random
import uuid
from ipaddress import ip_address

import psycopg2
from psycopg2.extras import execute_values

FIRST_ADDRESS = ip_address("10.128.0.10")


class Database:
    def __init__(self, cloud, name):
        self.connection = psycopg2.connect(cloud.folder.database_url(cloud.folder.read_cloud(), name))
        self.connection.autocommit = True
        self.cursor = self.connection.cursor()

    def run(self, statement, *parameters):
        self.cursor.execute(statement, parameters or None)
        return self.cursor.fetchall() if self.cursor.description else []

    def rows(self, table, column, value):
        return [row for (row,) in self.run(f"SELECT to_jsonb(t) FROM {table} t WHERE {column} = %s", value)]

    def plan(self, columns, rows):
        """Make the table `plan`, with one row for each copy."""
        self.run(f"DROP TABLE IF EXISTS plan; CREATE TEMPORARY TABLE plan ({columns})")
        execute_values(self.cursor, "INSERT INTO plan VALUES %s", rows, page_size=5000)
        self.run("ANALYZE plan")

    def copy(self, table, originals, **changes):
        """Insert each original once for each row of the plan. `changes` are SQL, over `plan` and `t`."""
        for original in originals:
            values = {name: f't."{name}"' for name in original if name != "id"} | changes
            self.run(
                f"""INSERT INTO {table} ("{'", "'.join(values)}") SELECT {", ".join(values.values())}
                    FROM jsonb_populate_record(NULL::{table}, %s) t, plan""",
                json.dumps(original),
            )


@contextlib.contextmanager
def _databases(cloud):
    names = cloud.folder.read_cloud().database_names
    databases = {name: Database(cloud, name) for name in names if name != "cell0"}
    try:
        yield databases["control"], {name: each for name, each in databases.items() if name != "control"}
        for database in databases.values():
            database.run("VACUUM ANALYZE")  # As autovacuum would have, in a cloud that grew by itself.
    finally:
        for database in databases.values():
            database.connection.close()


def add_hosts(cloud, each_cell):
    """Give every cell this many more hosts like its first, but with no BMC. Do it before any boot."""
    with _databases(cloud) as (control, cells):
        for name, cell in cells.items():
            first = f"{name}-host1"
            (provider,) = control.rows("placement_resourceprovider", "name", first)
            plan = [(f"{name}-copy{number}", str(uuid.uuid4())) for number in range(each_cell)]
            control.plan("name text, uuid uuid", plan)
            own = {"name": "plan.name", "uuid": "plan.uuid"}
            mapping = control.rows("compute_hostmapping", "name", first)
            control.copy(
                "compute_hostmapping", mapping, **own, service_uuid="gen_random_uuid()", has_node="NULL"
            )
            mapped = control.run(
                "SELECT id, name, plan.uuid, service_uuid FROM compute_hostmapping JOIN plan USING (name)"
            )
            cell.plan("id bigint, name text, uuid uuid, service_uuid uuid", mapped)
            host = cell.rows("compute_host", "name", first)
            unlinked = {"node_uuid": "NULL", "node_name": "NULL"}
            cell.copy("compute_host", host, **own, **unlinked, id="plan.id", service_uuid="plan.service_uuid")
            control.run("BEGIN")
            control.copy("placement_resourceprovider", [provider], **own, revision="txid_current()")
            its_id = "(SELECT id FROM placement_resourceprovider WHERE name = plan.name)"
            for table in ("placement_inventory", "placement_providertrait", "placement_provideraggregate"):
                control.copy(table, control.rows(table, "provider_id", provider["id"]), provider_id=its_id)
            control.run("COMMIT")


def lift_quota(cloud, client, servers):
    """The limits are finite, so that every boot is checked against them."""
    limits = {"instances": 10 * servers, "cores": 10 * servers, "ram": 2048 * servers}
    path = f"/compute/v2.1/os-quota-sets/{client.project_id}"
    cloud.admin.put(path, json={"quota_set": limits}, expect=200)


def add_network(client):
    """A network with room for the copies' addresses, outside its pool. Returns a boot's `networks`."""
    network = client.post("/network/v2.0/networks", json={"network": {"name": "wide"}}, expect=201)
    network_id = network.json()["network"]["id"]
    subnet = {"network_id": network_id, "ip_version": 4, "cidr": "10.128.0.0/9"}
    subnet["allocation_pools"] = [{"start": "10.255.0.1", "end": "10.255.255.254"}]
    client.post("/network/v2.0/subnets", json={"subnet": subnet}, expect=201)
    return [{"uuid": network_id}]


def add_servers(cloud, client, count, networks="none"):
    """Give the client's project this many ACTIVE servers. It works once in a cloud."""
    original = client.boot("seed", networks=networks)
    with _databases(cloud) as (control, cells):
        hosts = control.run(
            """SELECT m.name, cell, p.id
               FROM compute_hostmapping m JOIN placement_resourceprovider p USING (name)
               ORDER BY row_number() OVER (PARTITION BY cell ORDER BY m.id), cell"""
        )
        # In the order of their ids, the control database's indexes fill several times as fast.
        ages = random.Random(1).sample(range(1, count), count - 1)
        plan = [
            (n, server, *hosts[(n - 1) % len(hosts)], port, str(FIRST_ADDRESS + n))
            for n, server, port in zip(ages, _sorted_uuids(ages), _sorted_uuids(ages), strict=True)
        ]
        columns = "n int, uuid uuid, host text, cell text, provider bigint, port uuid, ip text"
        (mapping,) = control.rows("compute_instancemapping", "uuid", original)
        for name, cell in cells.items():
            cell.plan(columns, sorted((row for row in plan if row[3] == name), reverse=True))
            _copy_in_cell(cells[mapping["cell"]], cell, original)
        control.plan(columns, plan)
        _copy_records(control, mapping)
        _copy_claim(control, original)
        for port in control.rows("network_port", "device_id", original):
            _copy_port(control, port)


def _sorted_uuids(things):
    return sorted(str(uuid.uuid4()) for _ in things)


_EARLIER = "t.created_at - plan.n * interval '1 second'"
_MAC = "'02:00:00' || regexp_replace(lpad(to_hex(plan.n), 6, '0'), '(..)', ':\\1', 'g')"
_PORT_COPIES = f"""jsonb_set(jsonb_set(jsonb_set(t.port_copies,
    '{{0,id}}', to_jsonb(plan.port)),
    '{{0,columns,mac_address}}', to_jsonb({_MAC})),
    '{{0,addresses,0,ip}}', to_jsonb(plan.ip))"""


def _copy_in_cell(home, cell, original):
    action = "-plan.n"  # Clear of the sequence, and before any later action.
    (server,) = home.rows("compute_server", "uuid", original)
    placed = {"uuid": "plan.uuid", "host": "plan.host"}
    own = {"action_id": action, "created_at": _EARLIER}
    if server["port_copies"]:
        own["port_copies"] = _PORT_COPIES
    cell.copy("compute_server", [server], **placed, **own)
    actions = home.rows("compute_action", "id", server["action_id"])
    cell.copy("compute_action", actions, id=action, server_id="plan.uuid")
    events = home.rows("compute_actionevent", "action_id", server["action_id"])
    cell.copy("compute_actionevent", events, action_id=action, host="plan.host")
    cell.copy("core_operation", home.rows("core_operation", "subject", original), subject="plan.uuid")
    (guest,) = home.rows("compute_simulatedguest", "uuid", original)
    ports = "jsonb_build_array(plan.port)" if guest["port_ids"] else "t.port_ids"
    cell.copy("compute_simulatedguest", [guest], **placed, port_ids=ports)


def _copy_records(control, mapping):
    control.copy(
        "compute_instancemapping", [mapping], uuid="plan.uuid", cell="plan.cell", created_at=_EARLIER
    )
    spec = control.rows("compute_requestspec", "mapping_id", mapping["uuid"])
    control.copy("compute_requestspec", spec, mapping_id="plan.uuid")
    deliveries = control.rows("core_operation", "subject", mapping["uuid"])
    control.copy("core_operation", deliveries, subject="plan.uuid")


def _copy_claim(control, original):
    control.copy("placement_consumer", control.rows("placement_consumer", "uuid", original), uuid="plan.uuid")
    same_class = """(SELECT id FROM placement_inventory WHERE provider_id = plan.provider AND resource_class =
        (SELECT resource_class FROM placement_inventory WHERE id = t.inventory_id))"""
    claim = control.rows("placement_allocation", "consumer_uuid", original)
    control.copy("placement_allocation", claim, consumer_uuid="plan.uuid", inventory_id=same_class)
    control.run(
        """UPDATE placement_inventory SET used = total_used
           FROM (SELECT inventory_id, sum(amount) AS total_used FROM placement_allocation GROUP BY 1) sums
           WHERE id = inventory_id;
           UPDATE placement_resourceprovider SET revision = txid_current(), generation = generation + 1"""
    )


def _copy_port(control, port):
    control.copy("network_port", [port], id="plan.port", device_id="plan.uuid", mac_address=_MAC)
    for table, changes in {
        "network_portbinding": {"host": "plan.host"},
        "network_membership": {},
        "network_address": {"ip": "plan.ip", "pooled": "false"},
    }.items():
        control.copy(table, control.rows(table, "port_id", port["id"]), port_id="plan.port", **changes)

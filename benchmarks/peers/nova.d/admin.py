"""Chores for the `nova` script: `admin.py STATE_DIR PORT_BASE VERB ARGS...`."""

import json
import sys
import time
import uuid
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pymysql
import requests
from stubs import IMAGE

ROOT, BASE = Path(sys.argv[1]), int(sys.argv[2])
URL = f"http://127.0.0.1:{BASE}/v2.1"
PROJECT = "d" * 32
MEMBER, ADMIN = f"demo:{PROJECT}", f"admin:{PROJECT}"
FLAVOR = {"id": "1", "name": "tiny", "vcpus": 1, "ram": 64, "disk": 1}


def call(method, path, body=None, token=ADMIN):
    headers = {"X-Auth-Token": token, "OpenStack-API-Version": "compute 2.74"}
    response = requests.request(method, URL + path, json=body, headers=headers, timeout=180)
    if not response.ok:
        sys.exit(f"{method} {path}: {response.status_code} {response.text}")
    return response.json() if response.content else None


def services():
    """Map each service the script started to its pid."""
    return {file.stem: int(file.read_text().split()[0]) for file in (ROOT / "run").glob("*.pid")}


def wait_for(what, probe, seconds=300):
    deadline = time.monotonic() + seconds
    while not probe():
        for name, pid in services().items():
            if not psutil.pid_exists(pid):
                sys.exit(f"{name} exited; see {ROOT}/log/{name}.log")
        if time.monotonic() > deadline:
            sys.exit(f"timed out waiting for {what}")
        time.sleep(0.5)


def connect(schema):
    port = BASE + (4 if schema == "cell2" else 3)
    return pymysql.connect(
        host="127.0.0.1",
        port=port,
        user="nova",
        password="nova",
        database=schema,
        cursorclass=pymysql.cursors.DictCursor,
    )


def forget_servers():
    """Drop the last run's servers: the fake driver has lost them, and each one slows start-up."""
    cell = [
        "instances",
        "instance_extra",
        "instance_info_caches",
        "instance_metadata",
        "instance_system_metadata",
        "instance_actions",
        "instance_actions_events",
        "instance_faults",
        "instance_id_mappings",
        "block_device_mapping",
        "migrations",
        "tags",
    ]
    tables = {
        "nova_api": ["instance_mappings", "request_specs", "build_requests", "instance_group_member"],
        "placement": ["allocations", "consumers"],
        **dict.fromkeys(["cell0", "cell1", "cell2"], cell),
    }
    for schema, names in tables.items():
        with connect(schema) as db, db.cursor() as cursor:
            cursor.execute("SET foreign_key_checks = 0")
            for name in names:
                cursor.execute(f"DELETE FROM {name}")
            db.commit()


def await_providers(count):
    def registered():
        with connect("placement") as db, db.cursor() as cursor:
            return cursor.execute("SELECT DISTINCT resource_provider_id FROM inventories") >= int(count)

    wait_for("compute hosts to register", registered)


def boot_on(host):
    spec = {"name": "seed", "imageRef": IMAGE["id"], "flavorRef": FLAVOR["id"], "networks": "none"}
    server = call("POST", "/servers", {"server": {**spec, "host": host}})["server"]["id"]

    def status():
        return call("GET", f"/servers/{server}")["server"]["status"]

    wait_for(f"a server to build on {host}", lambda: status() != "BUILD")
    if status() != "ACTIVE":
        sys.exit(f"server {server} failed to build on {host}")
    return server


def ready(*hosts):
    """Return once every host has booted and deleted a server."""
    if not call("GET", "/flavors")["flavors"]:
        call("POST", "/flavors", {"flavor": FLAVOR})

    def all_up():
        computes = call("GET", "/os-services?binary=nova-compute")["services"]
        return {s["host"] for s in computes if s["state"] == "up"} >= set(hosts)

    wait_for("compute services to report", all_up)
    with ThreadPoolExecutor() as pool:
        servers = set(pool.map(boot_on, hosts))
    for server in servers:
        call("DELETE", f"/servers/{server}")
    wait_for(
        "probe servers to go",
        lambda: servers.isdisjoint(s["id"] for s in call("GET", "/servers?limit=20")["servers"]),
    )
    peer = {"url": URL, "token": MEMBER, "admin_token": ADMIN, "image": IMAGE["id"], "flavor": FLAVOR["id"]}
    text = json.dumps(peer, indent=2)
    (ROOT / "peer.json").write_text(text + "\n")
    print(text)


def clone(schema, tables, source, copies):
    """Copy the rows that belong to server `source` once for each UUID in `copies`."""
    with connect(schema) as db, db.cursor() as cursor:
        for table, key in tables.items():
            cursor.execute(f"SELECT * FROM {table} WHERE {key} = %s", [source])
            originals = cursor.fetchall()
            if not originals:
                continue
            columns = [name for name in originals[0] if name != "id"]

            def value(row, name, copy, key=key):
                if name == "uuid" and key != "uuid":
                    return str(uuid.uuid4())
                return row[name].replace(source, copy) if isinstance(row[name], str) else row[name]

            cursor.executemany(
                f"INSERT INTO {table} (`{'`, `'.join(columns)}`) VALUES ({', '.join(['%s'] * len(columns))})",
                [[value(row, name, copy) for name in columns] for copy in copies for row in originals],
            )
        if "instances" in tables:  # spread creation times, so that a page draws on both cells
            cursor.executemany(
                "UPDATE instances SET created_at = created_at - INTERVAL %s MINUTE WHERE uuid = %s",
                list(enumerate(copies, 1)),
            )
        db.commit()


def seed(count, *hosts):
    """Boot one server per host through the API, then multiply its rows in SQL.

    The copies get no Placement allocations. Nova rereads every allocation on a host, one
    request each, for every boot there, and 500 servers on a host would make that unfairly slow.
    """
    children = ["instance_extra", "instance_info_caches", "instance_system_metadata", "block_device_mapping"]
    cell_tables = {"instances": "uuid", **dict.fromkeys(children, "instance_uuid")}
    for index, host in enumerate(hosts):
        share = len(range(index, int(count), len(hosts)))
        if not share:
            break
        source = boot_on(host)
        copies = [str(uuid.uuid4()) for _ in range(share - 1)]
        clone(host.partition("-")[0], cell_tables, source, copies)
        clone(
            "nova_api", dict.fromkeys(["instance_mappings", "request_specs"], "instance_uuid"), source, copies
        )
    print(f"added {count} servers")


def stats():
    groups = {
        "db": "mariadb",
        "rabbit": "rabbitmq",
        "stubs": "stubs",
        "cell1": "nova-compute",
        "cell2": "nova-compute",
        "placement": "placement",
    }
    processes, memory = Counter(), Counter()
    for name, pid in services().items():
        group = groups.get(name.partition("-")[0], "nova-control")
        leader = psutil.Process(pid)
        for process in [leader, *leader.children(recursive=True)]:
            processes[group] += 1
            memory[group] += process.memory_full_info().pss
    for group in sorted(processes):
        print(f"{group:14}{processes[group]:3} processes {memory[group] / 2**20:7.0f} MiB PSS")


if __name__ == "__main__":
    verbs = {verb.__name__: verb for verb in (forget_servers, await_providers, ready, seed, stats)}
    verbs[sys.argv[3].replace("-", "_")](*sys.argv[4:])

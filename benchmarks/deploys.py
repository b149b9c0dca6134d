"""Times allocations while 200 simulated agents each write an image, and watches the API's memory.

    .venv/bin/python -m benchmarks.deploys

It starts `up --postgres`. Each machine has a Redfish BMC, fetches the agent's ISO and an image of the
Image API, and checks the image's checksum. They run at the lowest priority, since real ones have their own
processors. Exits 1 if a deploy fails, an allocation takes over twice as long as on the idle cloud, or
memory grows by more than 1 MiB for each machine.
"""

import argparse
import multiprocessing
import os
import statistics
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil

from benchmarks.arguments import positive
from benchmarks.baremetal import workloads
from benchmarks.baremetal.client import Server
from cloudsite.local.ports import free_port
from tests.baremetal.simulated_agent import AgentMachine, make_agent_image
from tests.kit.live import LiveCloud
from tests.kit.slow_clients import new_image

MIB = 2**20
ISO_MIB, IMAGE_MIB = 8, 32
READ_MIB_A_SECOND = 1
FREE_NODES, IDLE_SAMPLES, PAUSE_SECONDS = 100, 60, 0.1
SLOWEST_RATIO = 2.0


class Machine(AgentMachine):
    """It does on a thread of its own, and at a machine's pace, what the tests' one does at once."""

    poll_seconds = None

    def start_agent(self):
        threading.Thread(target=super().start_agent, daemon=True).start()

    def begin(self):
        threading.Thread(target=self.finish, daemon=True).start()

    def read(self, stream):
        time.sleep(0.25)
        return stream.read(READ_MIB_A_SECOND * MIB // 4)


def run_machines(count, pipe):
    os.nice(19)
    machines = [Machine().__enter__() for _ in range(count)]
    pipe.send([(machine.driver_info(), machine.mac) for machine in machines])
    pipe.recv()


def enrol(server, driver_info, mac, image):
    """It is let off the erasing, which is not what is timed."""
    node = {"driver": "redfish", "driver_info": driver_info}
    node |= {"instance_info": {"image_source": image}, "automated_clean": False}
    uuid = server.call("POST", "/nodes", node)["uuid"]
    server.call("POST", "/ports", {"node_uuid": uuid, "address": mac})
    path = f"/nodes/{uuid}"
    for verb, state in (("manage", "manageable"), ("provide", "available")):
        server.call("PUT", f"{path}/states/provision", {"target": verb})
        server.wait(path, lambda node, state=state: node["provision_state"] == state)
    return path


def time_allocation(server):
    time.sleep(PAUSE_SECONDS)
    seconds, allocation = workloads.timed(workloads.allocate, server, workloads.CLASSES[0], 0.1)
    assert allocation["state"] == "active", allocation
    server.call("DELETE", "/allocations/" + allocation["uuid"])
    return 1000 * seconds


def api_mib(cloud):
    api = psutil.Process(cloud.pid("api"))
    return sum(each.memory_full_info().pss for each in (api, *api.children())) / MIB


def deploy_all(cloud, server, paths, memory):
    """Adds to `memory` until the last has ended."""
    deploy = {"target": "active", "configdrive": {"user_data": "#cloud-config"}}
    workloads.parallel(lambda path: server.call("PUT", f"{path}/states/provision", deploy), paths, 4)
    while server.call("GET", "/nodes?provision_state=deploying&limit=1")["nodes"]:
        memory.append(api_mib(cloud))
        time.sleep(1)


def measure(cloud, machines):
    server = Server(f"{cloud.url}/baremetal", cloud.admin.token)
    image = new_image(cloud.admin, os.urandom(IMAGE_MIB * MIB)).split("/")[-2]
    paths = workloads.parallel(lambda each: enrol(server, *each, image), machines, 8)
    free = workloads.CLASSES[0], [workloads.COMMON_TRAIT, workloads.HALF_TRAIT]
    workloads.parallel(lambda number: workloads.enrol(server, f"free-{number}", *free), range(FREE_NODES), 8)

    idle = [time_allocation(server) for _ in range(IDLE_SAMPLES)]
    busy, memory, began = [], [api_mib(cloud)], time.monotonic()
    with ThreadPoolExecutor(1) as thread:
        deploying = thread.submit(deploy_all, cloud, server, paths, memory)
        while not deploying.done():
            busy.append(time_allocation(server))
        deploying.result()
    seconds = time.monotonic() - began
    idle += [time_allocation(server) for _ in range(IDLE_SAMPLES)]
    nodes = server.call("GET", "/nodes?driver=redfish&fields=provision_state,last_error")["nodes"]
    return idle, busy, memory, seconds, [node for node in nodes if node["provision_state"] != "active"]


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--machines", type=positive, default=200, help="deployed at once (%(default)s)")
    count = parser.parse_args().machines
    ours, theirs = multiprocessing.Pipe()
    multiprocessing.Process(target=run_machines, args=(count, theirs), daemon=True).start()
    machines = ours.recv()
    with tempfile.TemporaryDirectory() as directory:
        folder, port = Path(directory), free_port()
        os.truncate(iso := make_agent_image(folder / "agent.iso"), ISO_MIB * MIB)
        settings = {
            "CLOUDSITE_AGENT_IMAGE": str(iso),
            "CLOUDSITE_AGENT_CLOUD_URL": f"http://127.0.0.1:{port}",
        }
        with LiveCloud(
            folder / "cloud", "--postgres", "--hosts=0", f"--port={port}", settings=settings
        ) as cloud:
            idle, busy, memory, seconds, failed = measure(cloud, machines)

    for name, samples in (("idle", idle), ("deploying", busy)):
        ninetieth = statistics.quantiles(samples, n=10)[-1]
        print(f"An allocation, {name}: median {statistics.median(samples):.0f} ms, p90 {ninetieth:.0f} ms")
    ratio, growth = statistics.median(busy) / statistics.median(idle), max(memory) - memory[0]
    print(f"Ratio of the medians: {ratio:.2f}")
    print(f"{count} deploys took {seconds:.0f} s, and were sent {count * (ISO_MIB + IMAGE_MIB)} MiB.")
    print(f"The API's memory (PSS) grew from {memory[0]:.0f} MiB by {growth:.0f} MiB at most.")
    problems = [f"A deploy failed: {node['last_error']}" for node in failed[:3]]
    problems += [f"An allocation took over {SLOWEST_RATIO} times as long."] * (ratio > SLOWEST_RATIO)
    problems += ["Memory grew by over 1 MiB for each machine."] * (growth > count)
    return "\n".join(problems) or 0


if __name__ == "__main__":
    sys.exit(main())

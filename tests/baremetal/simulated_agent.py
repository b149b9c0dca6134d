"""A machine behind a Redfish BMC, on which a stand-in for ironic-python-agent boots. It speaks only HTTP.

It has the real agent's habits, such as reporting success for no disks. Its disks are only records.
"""

import base64
import hashlib
import io
import json
import re
import tarfile
import threading
import urllib.error
import urllib.request
from dataclasses import dataclass, field
from itertools import count
from urllib.parse import parse_qs, urlsplit

import pycdlib

from tests.baremetal.quirky_bmc import QuirkyBmc

GIB = 2**30
ERASING_IN_FULL = [
    "delete_configuration",
    "erase_devices_metadata",
    "erase_devices",
    "sync",
    "collect_system_logs",
]
_numbers = count(1)
_open = urllib.request.build_opener(urllib.request.ProxyHandler({})).open


class Failure(Exception):
    pass


def make_agent_image(path):
    """An ISO with only the file that Cloudsite fills in."""
    disc = pycdlib.PyCdlib()
    disc.new(rock_ridge="1.09")
    disc.add_fp(io.BytesIO(b" " * 2048), 2048, "/CLOUDSIT.CFG;1", rr_name="cloudsite.cfg")
    disc.write(str(path))
    return path


def disk(serial, gib=100, **more):
    """`data` is what a tenant has left on it, and `has_table` whether a partition table leads to that."""
    return {"serial": serial, "size": gib * GIB, "data": "left over", "has_table": True, **more}


def call(url, body=None, version="1.62", **headers):
    headers |= {"Content-Type": "application/json", "X-OpenStack-Ironic-API-Version": version}
    data = None if body is None else json.dumps(body).encode()
    return _open(urllib.request.Request(url, data, headers), timeout=300)


@dataclass
class AgentMachine(QuirkyBmc):
    disks: list = field(default_factory=lambda: [disk("A"), disk("B", 500)])
    """Each boot names them in this order."""
    boots_agent: bool = True
    holds: set = field(default_factory=set)
    """Steps that stay RUNNING until `finish` is called."""

    def __post_init__(self):
        super().__post_init__()
        self.mac = (b"\x02" + next(_numbers).to_bytes(5)).hex(":")
        self.options, self.history, self.ran = None, [], []
        self.config_drive = self.held = None

    def with_serial(self, serial):
        return next(each for each in self.disks if each["serial"] == serial)

    def boot(self):
        super().boot()
        self.options, self.history = None, []
        if self.boots_agent and "/agents/" in self.boots[-1][0]:
            self.start_agent()

    def start_agent(self):
        with call(self.boots[-1][0]) as iso:
            line = re.search(rb"set agent_options='(.*)'", iso.read(2**16))[1].decode()
            while self.read(iso):
                pass
        options = dict(option.partition("=")[::2] for option in line.split())
        for letter, each in zip("abcdefgh", self.disks, strict=False):
            each["name"] = each.get("device", f"/dev/sd{letter}")
        inventory = {
            "disks": self.disks,
            "interfaces": [{"mac_address": self.mac}, {"mac_address": "80:00:" * 9 + "00:01"}],
            "cpu": {"count": 48, "architecture": "x86_64"},
            "memory": {"physical_mb": 262144},
            "boot": {"current_boot_mode": self.mode.lower()},
        }
        with call(options["ipa-inspection-callback-url"], {"inventory": inventory, "error": None}) as answer:
            query = f"addresses={self.mac}&node_uuid={json.load(answer)['uuid']}"
        with call(f"{options['ipa-api-url']}/v1/lookup?{query}") as answer:
            self.node, self.options = json.load(answer)["node"]["uuid"], options
        self.heartbeat()

    def heartbeat(self):
        body = {"callback_url": self.driver_info()["redfish_address"], "agent_version": "13.0.0"}
        body["agent_token"] = self.options["ipa-agent-token"]
        version = self.options["ipa-ironic-api-version"]
        call(f"{self.options['ipa-api-url']}/v1/heartbeat/{self.node}", body, version).close()

    def answer(self, method, path, body):
        if not path.startswith("/v1/commands/"):
            return super().answer(method, path, body)
        if self.power == "Off" or not self.options:
            return 503, {}
        if parse_qs(urlsplit(path).query).get("agent_token") != [self.options["ipa-agent-token"]]:
            return 401, {"faultstring": "Token invalid."}
        if method == "GET":
            return 200, {"commands": self.history}
        if self.history and self.history[-1]["command_status"] == "RUNNING":
            return 409, {"faultstring": "The agent is busy."}
        name, params = body["name"].partition(".")[2], body["params"]
        shown = {"command_name": name, "command_status": "RUNNING"}
        self.history.append(outcome := dict(shown))
        self.held = outcome, params.get("step", {}).get("step", name), params
        if name in ("sync", "collect_system_logs"):
            self.finish(heartbeat=False)
            return 200, outcome
        self.begin()
        return 200, shown

    def begin(self):
        if self.held[1] not in self.holds:
            self.finish()

    def finish(self, *, heartbeat=True):
        outcome, step, params = self.held
        self.ran.append(step)
        try:
            result = getattr(self, step)(params)
        except (Failure, urllib.error.HTTPError) as error:
            outcome |= {
                "command_error": {"message": "Error", "details": str(error)},
                "command_status": "FAILED",
            }
        else:
            if kind := re.fullmatch("execute_(.*)_step", outcome["command_name"]):
                outcome["command_result"] = {f"{kind[1]}_step": params["step"], f"{kind[1]}_result": result}
            outcome |= {
                "command_status": "SUCCEEDED",
                "command_result": outcome.get("command_result", result),
            }
        if heartbeat:
            self.heartbeat()

    def write_image(self, params):
        arguments, hints = params["step"]["args"], params["node"]["properties"]["root_device"]
        (root,) = (each for each in self.disks if _matches(each, hints))
        (url,), checksum = arguments["image_info"]["urls"], arguments["image_info"]["checksum"]
        digest = hashlib.new({64: "sha256", 128: "sha512"}[len(checksum)])
        with call(url) as image:
            while chunk := self.read(image):
                digest.update(chunk)
        if digest.hexdigest() != checksum:
            raise Failure(f"The checksum of {url} is wrong.")
        root |= {"data": checksum, "has_table": True}
        self.config_drive = arguments["configdrive"]

    def read(self, stream):
        return stream.read(2**16)

    def erase_devices_metadata(self, params):
        for each in self._erasable(params):
            each["has_table"] &= bool(each.keys() & {"read_only", "passed_over"})

    def erase_devices(self, params):
        erased = [each for each in self._erasable(params) if not each.get("vanishes")]
        for each in erased:
            if "passed_over" not in each:
                each |= {"data": None, "has_table": False}
        return dict.fromkeys(each["name"] for each in erased)

    def delete_configuration(self, params):
        self.disks = [each for each in self.disks if not each["name"].startswith("/dev/md")]

    def install_bootloader(self, params):
        pass

    def sync(self, params):
        pass

    def collect_system_logs(self, params):
        rows = (
            f'KNAME="{each["name"][5:]}" PTTYPE="{"gpt" * each["has_table"]}" '
            f'RO="{int("read_only" in each)}"\n'
            for each in self.disks
        )
        listing, entry, packed = "".join(rows).encode(), tarfile.TarInfo("lsblk-full"), io.BytesIO()
        entry.size = len(listing)
        with tarfile.open(fileobj=packed, mode="w:gz") as logs:
            logs.addfile(entry, io.BytesIO(listing))
        return {"system_logs": base64.b64encode(packed.getvalue()).decode()}

    def _erasable(self, params):
        skipped = params["node"]["properties"]["skip_block_devices"]
        for each in self.disks:
            if not any(_matches(each, hints) for hints in skipped):
                if each.get("is_broken"):
                    raise Failure(f"{each['name']}: Input/output error")
                yield each


def _matches(described, hints):
    return all(described.get(name) == value for name, value in hints.items())


def serve_in_background(server):
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    return f"http://127.0.0.1:{server.server_port}"

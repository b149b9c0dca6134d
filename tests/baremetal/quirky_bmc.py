"""A Redfish BMC with one machine, which can be given the quirks of real ones."""

import json
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

SYSTEM, MANAGER = "/redfish/v1/Systems/1", "/redfish/v1/Managers/1"
MEDIA = f"{MANAGER}/VirtualMedia"


def link(path):
    return {"@odata.id": path}


def collection(*paths):
    return {"Members": [link(path) for path in paths]}


@dataclass
class QuirkyBmc:
    uuid: str | None = None
    power: str = "Off"
    resets: list = field(default_factory=lambda: ["On", "ForceOff"])
    slots: list = field(default_factory=lambda: [None])
    """The image in each CD drive."""
    mode: str = "UEFI"
    manufacturer: str = "Examplar"
    manager: dict = field(default_factory=dict)
    systems: tuple = (SYSTEM,)

    refusing_slots: tuple = ()
    stuck_slots: tuple = ()
    refuses_continuous: int = 0
    """With this status."""
    refuses_mode: bool = False
    forgets_mode: bool = False
    busy_after_power: tuple = ()
    """The statuses that it answers in turn, to whatever follows a change of power."""
    forbids: str = ""
    """A method, which gets 403."""

    poll_seconds = 0.01
    """How soon it notices that it is to stop."""

    def __post_init__(self):
        self.override = {"BootSourceOverrideTarget": "None", "BootSourceOverrideEnabled": "Disabled"}
        self.commands, self.boots, self._busy = [], [], []

    def __enter__(self):
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.bmc = self
        threading.Thread(target=self._server.serve_forever, args=[self.poll_seconds], daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    def driver_info(self, system=SYSTEM):
        return {
            "redfish_address": f"http://127.0.0.1:{self._server.server_port}",
            "redfish_system_id": system,
        }

    def boot(self):
        """Records what the machine starts from, and in which mode."""
        is_cd = self.override["BootSourceOverrideTarget"] == "Cd"
        self.boots.append((next(filter(None, self.slots), "disk") if is_cd else "disk", self.mode))
        if self.override["BootSourceOverrideEnabled"] == "Once":
            self.override = {"BootSourceOverrideTarget": "None", "BootSourceOverrideEnabled": "Disabled"}

    def answer(self, method, path, body):
        if self._busy:
            return self._busy.pop(0), {}
        if method == self.forbids:
            return 403, {"error": {"code": "Base.1.8.InsufficientPrivilege", "message": "Not for you."}}
        if method == "GET":
            page = self._pages().get(path)
            return (200, {"Id": "1", "Name": "BMC", **page}) if page else (404, {})
        if method == "PATCH":
            return self._set_boot(body["Boot"]), {}
        if path == f"{SYSTEM}/Reset":
            return self._reset(body["ResetType"]), {}
        slot, action = path.removeprefix(f"{MEDIA}/").split("/")
        if int(slot) in (self.refusing_slots if action == "Insert" else self.stuck_slots):
            return 400, {"error": {"message": "This drive is for the web console."}}
        self.slots[int(slot)] = body.get("Image")
        return 200, {}

    def _set_boot(self, boot):
        mode = boot.pop("BootSourceOverrideMode", None)
        is_continuous = boot["BootSourceOverrideEnabled"] == "Continuous"
        if is_continuous and self.refuses_continuous:
            return self.refuses_continuous
        if mode and self.refuses_mode:
            return 400
        self.override, self.mode = boot, mode or ("Legacy" if self.forgets_mode else self.mode)
        return 200

    def _reset(self, kind):
        """Like many, it answers 409 when it is told to go to the state that it is in."""
        self.commands.append(kind)
        was, self.power = self.power, "On" if kind == "On" else "Off"
        if was == self.power:
            return 409
        if kind == "On":
            self.boot()
        self._busy = list(self.busy_after_power)
        return 200

    def _pages(self):
        reset = {"target": f"{SYSTEM}/Reset", "ResetType@Redfish.AllowableValues": self.resets}
        targets = {"BootSourceOverrideTarget@Redfish.AllowableValues": ["Pxe", "Hdd", "Cd"]}
        drives = {
            f"{MEDIA}/{slot}": {
                "MediaTypes": ["CD"],
                "Image": image,
                "Inserted": bool(image),
                "Actions": {
                    f"#VirtualMedia.{action}Media": {"target": f"{MEDIA}/{slot}/{action}"}
                    for action in ("Insert", "Eject")
                },
            }
            for slot, image in enumerate(self.slots)
        }
        return {
            "/redfish/v1": {"Systems": link("/redfish/v1/Systems"), "RedfishVersion": "1.6.0"},
            "/redfish/v1/Systems": collection(*self.systems),
            SYSTEM: {
                "@odata.type": "#ComputerSystem.v1_10_0.ComputerSystem",
                "UUID": self.uuid,
                "Manufacturer": self.manufacturer,
                "PowerState": self.power,
                "Boot": {**self.override, **targets, "BootSourceOverrideMode": self.mode},
                "Actions": {"#ComputerSystem.Reset": reset},
                "Links": {"ManagedBy": [link(MANAGER)]},
            },
            MANAGER: {
                "@odata.type": "#Manager.v1_5_0.Manager",
                "ManagerType": "BMC",
                "PowerState": "On",
                "VirtualMedia": link(MEDIA),
                **self.manager,
            },
            MEDIA: collection(*drives),
            **drives,
        }


class _Handler(BaseHTTPRequestHandler):
    def respond(self):
        body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "{}")
        status, answer = self.server.bmc.answer(self.command, self.path.rstrip("/"), body)
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(answer).encode())

    do_GET = do_POST = do_PATCH = respond

    def log_message(self, *_):
        pass

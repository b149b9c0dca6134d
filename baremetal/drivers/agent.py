"""Calls to the ironic-python-agent that runs on a machine. It keeps a list of the commands of its boot."""

import hashlib
import ssl
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlencode

import orjson

from baremetal.drivers.protocol import TIMEOUT
from cloudsite.core.errors import CloudError

_LONGEST_ANSWER = 16 * 2**20
_LONGEST_ERROR = 1000


class AgentUnreachable(CloudError):
    """It may be starting, or its machine rebooting."""

    status = 502


@dataclass(frozen=True, slots=True)
class Command:
    name: str
    """As in `standby.sync`."""
    params: Mapping[str, Any]

    @property
    def label(self) -> str:
        """That of its `Outcome`, once it has succeeded."""
        return str(self.params["step"]["step"]) if "step" in self.params else self.name.partition(".")[2]


@dataclass(frozen=True, slots=True)
class Outcome:
    label: str
    is_running: bool = False
    error: str | None = None
    result: Any = None


@dataclass(frozen=True, slots=True)
class Agent:
    url: str
    token: str
    fingerprint: str | None = None
    """Of its certificate, for https. Unlike a certificate's dates, it does not rely on a machine's clock."""

    def outcomes(self) -> list[Outcome]:
        commands = self._call("GET").get("commands")
        if not (isinstance(commands, list) and all(isinstance(each, dict) for each in commands)):
            raise self._unreachable("it gave no list of commands")
        return [_outcome(each) for each in commands]

    def start(self, command: Command) -> Outcome:
        """A long one returns at once, and the agent sends a heartbeat when it has ended."""
        return _outcome(self._call("POST", orjson.dumps({"name": command.name, "params": command.params})))

    def _call(self, method: str, body: bytes | None = None) -> dict[str, Any]:
        import urllib3  # Slow to import. It uses no proxy, and is told to follow no redirect.

        pinned = (
            {"cert_reqs": "CERT_NONE", "assert_fingerprint": self.fingerprint} if self.fingerprint else {}
        )
        try:
            with urllib3.connection_from_url(
                self.url, timeout=TIMEOUT.value, retries=False, **pinned
            ) as pool:
                reply = pool.urlopen(
                    method,
                    f"/v1/commands/?{urlencode({'agent_token': self.token})}",
                    body,
                    {"Content-Type": "application/json"},
                    redirect=False,
                    preload_content=False,
                )
                with reply:
                    answer = orjson.loads(reply.read(_LONGEST_ANSWER))
        except urllib3.exceptions.HTTPError as error:
            raise self._unreachable(type(error).__name__) from None
        except orjson.JSONDecodeError:
            answer = None
        if not isinstance(answer, dict):
            raise self._unreachable("its answer is not an agent's")
        if reply.status in (400, 404):  # A command that it lacks, or will not take.
            return {"command_status": "FAILED", "command_error": answer.get("faultstring")}
        if reply.status != 200:
            raise self._unreachable(f"it answered {reply.status}")
        return answer

    def _unreachable(self, cause: str) -> AgentUnreachable:
        return AgentUnreachable(f"The workers cannot use the agent at {self.url}: {cause}.")


def fingerprint_of(certificate: str) -> str:
    """Raises `ValueError` unless it is in PEM."""
    return hashlib.sha256(ssl.PEM_cert_to_DER_cert(certificate)).hexdigest()


def _outcome(shown: Mapping[str, Any]) -> Outcome:
    label, status = str(shown.get("command_name"))[:80], shown.get("command_status")
    if status == "RUNNING":
        return Outcome(label, is_running=True)
    if status != "SUCCEEDED":
        error = shown.get("command_error")
        said = f"{error.get('message')}: {error.get('details')}" if isinstance(error, dict) else str(error)
        return Outcome(label, error=" ".join(said.replace("\0", " ").split())[:_LONGEST_ERROR])
    match shown.get("command_result"):
        case {"clean_step": {"step": str(step)}, "clean_result": result}:
            return Outcome(step, result=result)
        case {"deploy_step": {"step": str(step)}}:
            return Outcome(step)
        case {"system_logs": str(logs)}:
            return Outcome(label, result=logs)
    return Outcome(label)

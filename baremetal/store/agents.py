"""Boots of the agent. One counts only while its operation holds the node, and its secrets with it.

A boot has two secrets, both made from its id and never stored. The `key` is in the URLs of its ISO, its
inventory and its image. The `token` is inside that ISO, and proves heartbeats and commands.
"""

from collections.abc import Collection
from uuid import UUID

from django.db.models import Exists, F, OuterRef, QuerySet
from django.utils.crypto import constant_time_compare, salted_hmac

from baremetal import fields
from baremetal.drivers import agent_image
from baremetal.models import AgentBoot, Node
from cloudsite.core.configuration import PUBLIC_URL
from cloudsite.core.db import CONTROL, transaction
from cloudsite.core.fleet import members
from cloudsite.core.operations import actions as operations
from cloudsite.core.options import Option

IMAGE = Option(
    "agent_image",
    "",
    "The path of the agent's ISO. Without it, no image is written to a node and no disk is erased.",
)
CLOUD_URL = Option(
    "agent_cloud_url", "", "The cloud's URL as BMCs and agents reach it. Default: CLOUDSITE_PUBLIC_URL."
)
KERNEL_OPTIONS = Option("agent_kernel_options", "", "More options for the agent's kernel, such as a console.")

SINCE_RELEASE = 3
HEARTBEAT_TIMEOUT = 120
"""An agent sends a heartbeat about twice in this many seconds, and also when a command ends."""
_TLS_VERSION = "1.68"
"""Told this version, an agent makes a certificate and serves https. Only its heartbeat names the version."""


def is_configured() -> bool:
    """Release 2's workers would hand out a node without erasing it, so it waits until they are gone."""
    return bool(IMAGE.value) and members.current().finalized >= SINCE_RELEASE


def configuration_problem() -> str | None:
    if not IMAGE.value:
        return f"The cloud has no agent image. Set {IMAGE.variable}."
    if not is_configured():
        return "The agent is not used until the cloud's upgrade is finalised."
    if not _cloud_url().startswith(("http://", "https://")):
        return f"The agent needs the cloud's http or https URL. Set {CLOUD_URL.variable}."
    return None


def key_of(boot: AgentBoot) -> str:
    return boot.id.hex + _secret(boot, "key")[:32]


def token_of(boot: AgentBoot) -> str:
    return _secret(boot, "token")


def url_of(boot: AgentBoot, name: str) -> str:
    return f"{_cloud_url()}/baremetal/agents/{key_of(boot)}/{name}"


def iso_of(boot: AgentBoot) -> agent_image.BootIso:
    options = {
        "boot_method": "vmedia",
        "ipa-api-url": f"{_cloud_url()}/baremetal",
        "ipa-agent-token": token_of(boot),
        "ipa-ironic-api-version": _TLS_VERSION,
        "ipa-inspection-callback-url": url_of(boot, "inventory"),
        "ipa-inspection-collectors": "default",
        "ipa-image-download-connection-retries": 3,  # A wrong checksum is retried too.
    }
    line = " ".join(f"{name}={value}" for name, value in options.items())
    return agent_image.with_options(IMAGE.value, f"{line} {KERNEL_OPTIONS.value}".strip())


def check_image() -> None:
    """For an API node, which is what serves it. Raises `Unavailable`."""
    iso_of(AgentBoot())


def live() -> QuerySet[AgentBoot]:
    is_open = Exists(operations.unfinished(CONTROL, pk=OuterRef("operation_id")))
    return AgentBoot.objects.filter(is_open, node__locked_by=F("operation_id")).select_related("node")


def with_key(key: str) -> AgentBoot | None:
    uuid = fields.as_uuid(key[:32])
    boot = live().filter(pk=uuid).first() if uuid else None
    return boot if boot and constant_time_compare(key, key_of(boot)) else None


def of_node(uuid: UUID) -> AgentBoot | None:
    return live().filter(node__uuid=uuid).first()


def with_addresses(addresses: Collection[str]) -> list[AgentBoot]:
    return list(live().filter(node__ports__address__in=addresses).distinct())


def begin(node: Node, *, image_id: str | None = None, takes_root_hints: bool = False) -> None:
    """For a node whose work has just been given its lock."""
    end(node)
    AgentBoot.objects.create(
        node=node, operation_id=node.locked_by or 0, image_id=image_id, takes_root_hints=takes_root_hints
    )


def end(node: Node) -> None:
    AgentBoot.objects.filter(node=node).delete()


def record_news(boot: AgentBoot, **changes: object) -> None:
    """Keep what the agent has said, and wake its work."""
    with transaction(CONTROL):
        if any(getattr(boot, column) != value for column, value in changes.items()):
            AgentBoot.objects.filter(pk=boot.pk).update(**changes)
        operations.wake(CONTROL, pk=boot.operation_id)


def takes_root_hints(node: Node) -> bool:
    return live().filter(node=node, takes_root_hints=True).exists()


def fix_root_hints(node: Node) -> None:
    """The caller has locked the node's row."""
    AgentBoot.objects.filter(node=node).update(takes_root_hints=False)


def _cloud_url() -> str:
    return (CLOUD_URL.value or PUBLIC_URL.value).rstrip("/")


def _secret(boot: AgentBoot, purpose: str) -> str:
    return salted_hmac(f"baremetal.agent.{purpose}", boot.id.hex, algorithm="sha256").hexdigest()

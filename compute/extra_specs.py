"""Checks on the extra specs whose meaning is known. An operator's own namespaces are left alone."""

import re
from collections.abc import Mapping

import os_resource_classes
import os_traits

from cloudsite.core.errors import InvalidField

_NUMBER = "[0-9]{1,9}"
_POSITIVE = "0*[1-9][0-9]{0,8}"
_BOOLEAN = "(?i:1|t|true|on|y|yes|0|f|false|off|n|no)"
_CPU_SET = r"\^?[0-9]+((-[0-9]+)?(,\^?[0-9]+(-[0-9]+)?)*)"
_ANYTHING = "(?s:.*)"
_PLACEMENT = re.compile(r"(trait|resources)([a-zA-Z0-9_-]{1,64})?:(.*)")
_CUSTOM = re.compile("CUSTOM_[A-Z0-9_]+")

# What the values of the `hw:` keys must look like.
_HARDWARE = {
    "cpu_policy": "shared|dedicated|mixed",
    "cpu_thread_policy": "prefer|isolate|require",
    "emulator_threads_policy": "isolate|share",
    "cpu_(max_)?(sockets|cores|threads)|numa_nodes|numa_mem\\.[0-9]+|serial_port_count": _POSITIVE,
    "numa_cpus\\.[0-9]+|cpu_(dedicated|realtime)_mask": _CPU_SET,
    "mem_page_size": "large|small|any|[0-9]+([kKMGT]i?)?(b|bit|B)?",
    "pci_numa_affinity_policy": "required|preferred|legacy|socket",
    "watchdog_action": "none|pause|poweroff|reset|disabled",
    "cpu_realtime|boot_menu|pmu|mem_encryption|locked_memory|hide_hypervisor_id": _BOOLEAN,
    "vif_multiqueue_enabled|virtio_packed_ring|ephemeral_encryption": _BOOLEAN,
    "maxphysaddr_bits": _POSITIVE,
    "maxphysaddr_mode|tpm_model|tpm_version|viommu_model|pmem|ephemeral_encryption_format": _ANYTHING,
}


def check(specs: Mapping[str, str]) -> None:
    for key, value in specs.items():
        allowed = _values_for(key)
        if allowed is None:
            raise InvalidField(f"extra_specs.{key}", "Validation failed; its namespace has no such key.")
        if not re.fullmatch(allowed, value):
            raise InvalidField(f"extra_specs.{key}", f"Validation failed; {value!r} must match {allowed}.")


def _values_for(key: str) -> str | None:
    if key == "group_policy":
        return "isolate|none"
    if asked := _PLACEMENT.fullmatch(key):
        kind, _, name = asked.groups()
        standard = os_traits.get_traits() if kind == "trait" else os_resource_classes.STANDARDS
        if name in standard or _CUSTOM.fullmatch(name):
            return "required|forbidden" if kind == "trait" else _NUMBER
        return None
    if key.startswith("hw:"):
        return next((values for names, values in _HARDWARE.items() if re.fullmatch(names, key[3:])), None)
    return _ANYTHING

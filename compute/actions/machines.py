"""Decide the hardware of a server that is being booted, rebuilt or resized."""

from collections.abc import Mapping
from dataclasses import replace
from typing import TypedDict

from cloudsite.core.errors import BadRequest, CloudError, Conflict
from cloudsite.core.fleet import members
from compute import hardware
from compute.hardware import aggregate_specs
from compute.models import EmbeddedFlavor, Server
from compute.queries import hosts
from placement import service as placement

LONGEST_KEPT = 255
"""Characters in a property that a server keeps a copy of. Its row is read at every step of its work."""
_SINCE_RELEASE = 3
"""An older one would give the guest the default hardware, and move it to any host."""


class Built(TypedDict, total=False):
    """A server's fields. They are left out while the release before, which would not update them, may run."""

    machine: hardware.Stored
    image_properties: dict[str, str]


def plan(flavor: EmbeddedFlavor, image_properties: Mapping[str, str]) -> Built:
    """Refuses what cannot be honoured. Call it outside a cell's transaction."""
    machine = hardware.dump(hardware.machine_for(flavor.vcpus, flavor.extra_specs, image_properties))
    if machine:
        members.require_final(_SINCE_RELEASE, "The hardware that this flavor or image asks for")
    if aggregate_specs.conditions_in(flavor.extra_specs):
        members.require_final(_SINCE_RELEASE, "A flavor with aggregate_instance_extra_specs")
    if members.current().finalized < _SINCE_RELEASE:
        return {}
    return {"machine": machine, "image_properties": kept_of(image_properties)}


def kept_of(image_properties: Mapping[str, str]) -> dict[str, str]:
    return {
        key: value
        for key, value in image_properties.items()
        if len(value) <= LONGEST_KEPT or hardware.is_about_hardware(key)
    }


def plan_resize(server: Server, flavor: EmbeddedFlavor) -> hardware.Stored:
    """The disk stays, so the image's part is what the server was built with."""
    machine = plan(flavor, server.image_properties or {}).get("machine")
    old, new = hardware.load(server.machine), hardware.load(machine)
    if (new.firmware, new.chipset, new.disk_bus) != (old.firmware, old.chipset, old.disk_bus):
        raise Conflict("A restore has lost the properties that the server was built with. Rebuild it first.")
    if new.secure_boot is not old.secure_boot:
        raise BadRequest(
            f"The server's secure boot is {old.secure_boot}, and flavor {flavor.name} would make it "
            f"{new.secure_boot}. A resize cannot change that: choose a flavor with the same os:secure_boot."
        )
    return machine


def refit(server: Server, flavor: EmbeddedFlavor) -> hardware.Stored:
    """For a repair that finds the guest with another size, after a resize that a restore has lost."""
    if server.machine is None:
        return None
    try:
        return plan_resize(server, flavor)
    except CloudError:  # The flavor is only a guess.
        return hardware.dump(replace(hardware.load(server.machine), topology=None))


def properties_of(server: Server, present: Mapping[str, str]) -> dict[str, str]:
    """For an image of the server, given the `present` properties of its own image or root volume.

    Those about hardware are the server's alone, so that the image boots as the server does.
    """
    descriptions = {key: value for key, value in present.items() if not hardware.is_about_hardware(key)}
    own: dict[str, str] | None = server.image_properties
    if own is None:
        return descriptions
    if server.boots_from_volume:  # Its owner keeps the volume's descriptions up to date.
        return descriptions | {key: value for key, value in own.items() if hardware.is_about_hardware(key)}
    return {key: value for key, value in descriptions.items() if len(value) > LONGEST_KEPT} | own


def require_traits(server: Server, traits: list[str]) -> None:
    if not traits:
        return
    host = hosts.mapping_named(str(server.host))
    cloud = placement.cloud()
    providers = map(cloud.provider, {str(host.uuid), *placement.holding(str(server.uuid)).allocations})
    if missing := set(traits).difference(*(each.traits for each in providers if each)):
        raise BadRequest(
            f"No valid host was found. The image and flavor need {', '.join(sorted(missing))}, "
            "which the server's host lacks, and this action does not move it."
        )

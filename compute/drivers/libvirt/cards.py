"""What all of a guest's network cards have in common: their model, queues and limits.

A guest may have no card to copy these from when one is attached, so its domain's metadata keeps them.
"""

import json
from dataclasses import asdict, dataclass, replace
from xml.etree.ElementTree import Element, register_namespace

from compute.drivers.libvirt.markup import element
from compute.drivers.machine import Bandwidth, NicModel
from compute.drivers.protocol import Guest

_NO_LIMIT = Bandwidth()
_MOST_QUEUES = 256
"""Of a Linux tap device."""
_NAMESPACE = "urn:cloudsite:cards"
_RECORD = f"{{{_NAMESPACE}}}cards"
register_namespace("cards", _NAMESPACE)


@dataclass(frozen=True, slots=True)
class CardSettings:
    model: NicModel = NicModel.VIRTIO
    queues: int = 1
    inbound: Bandwidth = _NO_LIMIT
    outbound: Bandwidth = _NO_LIMIT

    @classmethod
    def of(cls, guest: Guest) -> "CardSettings":
        machine = guest.machine
        several = machine.multiqueue and machine.nic_model is NicModel.VIRTIO
        queues = min(guest.size.vcpus, _MOST_QUEUES) if several else 1
        return cls(machine.nic_model, queues, machine.inbound, machine.outbound)

    @classmethod
    def recorded_in(cls, description: Element) -> "CardSettings":
        if not (text := description.findtext(f"metadata/{_RECORD}")):
            return cls()
        kept = json.loads(text)
        limits = Bandwidth(**kept["inbound"]), Bandwidth(**kept["outbound"])
        return cls(NicModel(kept["model"]), kept["queues"], *limits)

    def record(self) -> Element | None:
        """For the domain's metadata. The usual settings need none."""
        return None if self == CardSettings() else element(_RECORD, json.dumps(asdict(self)))

    def apply(self, card: Element) -> None:
        for model in card.iterfind("model"):
            model.set("type", self.model)
        if self.queues > 1:
            card.append(element("driver", queues=self.queues))
        inbound = self.inbound
        if card.find("virtualport") is not None:
            # libvirt gives Open vSwitch the average as a guarantee, and only the peak as a limit.
            inbound = replace(inbound, peak=inbound.average)
        limits = [
            element(way, average=limit.average, peak=limit.peak or None, burst=limit.burst or None)
            for way, limit in (("inbound", inbound), ("outbound", self.outbound))
            if limit.average
        ]
        if limits:
            card.append(element("bandwidth", *limits))

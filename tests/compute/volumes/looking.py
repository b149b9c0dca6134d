"""What these tests set up and look at, beyond tests.compute.actions.looking."""

from contextlib import contextmanager

import pytest

from cloudsite.core.db import CONTROL
from cloudsite.core.operations import actions as operations
from cloudsite.volumes.models import Attachment
from compute.models import SimulatedGuest
from compute.states import Power
from placement import service as placement
from tests.kit.compute import attach, record
from tests.kit.volumes import make_volume
from tests.volumes.looking import causes


def told(volume):
    return " ".join(causes(volume))


def volumes_of(server):
    """In the order of their devices."""
    held = Attachment.objects.filter(server_id=server).select_related("volume")
    return [each.volume for each in held.order_by("device")]


def attached(person, server, **fields):
    """A new volume that the server has."""
    attach(person, server, volume := make_volume(person), **fields)
    return volume


def writers(server, volume):
    """The hosts on which a guest of the server runs with the volume."""
    running = SimulatedGuest.objects.using(record(server).cell).filter(uuid=server, power=Power.RUNNING)
    return sorted(
        guest.host
        for guest in running
        if any(each and each["id"] == str(volume.id) for each in (guest.volumes or {}).values())
    )


def claimed_disk(server):
    return sum(each.get("DISK_GB", 0) for each in placement.holding(server).allocations.values())


@contextmanager
def left_to_workers():
    """As when the API dies before it does the work itself."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(operations, "run_now", lambda operation: None)
        yield


def ask(kind, server, volume, **data):
    """Start one of the requests that the Block Storage service makes of Compute."""
    data |= {"server": server, "volume": str(volume.id)}
    return operations.start(kind, f"{kind}:{volume.id}", database=CONTROL, data=data)

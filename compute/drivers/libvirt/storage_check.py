"""Check that a host's guests can use a back end. The errors here are for its operator.

Only QEMU can tell, as it has its own user, modules and confinement. So an empty machine, which never runs,
opens a small disk for writing. It has no mark of ours, and so is in no list of guests.
"""

from concurrent.futures import Future, wait
from contextlib import suppress
from typing import Any
from uuid import UUID, uuid4

import libvirt

from cloudsite.volumes.service import Access, CephAccess, DirectoryAccess
from compute.drivers.errors import DriverError, HostUnreachable
from compute.drivers.libvirt import ceph_keys, domains, volume_devices
from compute.drivers.libvirt.connection import Refused, Remote, connect_once, tolerating
from compute.drivers.libvirt.markup import element, render
from compute.drivers.libvirt.options import CONNECT_TIMEOUT, STORAGE_CHECK_TIMEOUT


def check(uri: str, access: Access, disk_name: str, *, read_only: bool = False) -> None:
    probe = uuid4()
    disk = volume_devices.raw_disk(access, disk_name, uri, secret=probe)
    # Shareable, since other hosts open it at the same moment.
    disk.extend(
        [element("target", dev="vda", bus="virtio"), element("readonly" if read_only else "shareable")]
    )
    connection = connect_once(uri)  # A start that hangs must not hold up the host's other work.
    try:
        if isinstance(access, CephAccess):
            ceph_keys.give(connection, probe, probe, access, lasting=False)
        start = connection.begin("createXML", render(domains.probe(disk, probe)), domains.PROBE_FLAGS)
        in_time = bool(wait([start], STORAGE_CHECK_TIMEOUT.value).done)
        _end(connection, probe, start)
        if not in_time:
            raise DriverError(_silence(access))
        start.result()
    except Refused as error:
        raise DriverError(_explain(access, str(error.__cause__))) from error
    finally:
        if isinstance(access, CephAccess):
            with suppress(DriverError):
                ceph_keys.remove(connection.within(CONNECT_TIMEOUT.value), probe)


def _end(connection: Remote, probe: UUID, start: Future[Any]) -> None:
    """This also kills a QEMU that is still waiting for its disk."""
    gone = (libvirt.VIR_ERR_NO_DOMAIN, libvirt.VIR_ERR_OPERATION_INVALID)
    try:
        with tolerating(*gone):
            machine = connection.within(CONNECT_TIMEOUT.value).lookupByUUIDString(str(probe))
            machine.within(CONNECT_TIMEOUT.value).destroy()
    except HostUnreachable:
        # libvirtd itself waits on a dead mount with the machine locked. Or it is silent, which this raises.
        connection.within(CONNECT_TIMEOUT.value).getLibVersion()
        return
    wait([start], CONNECT_TIMEOUT.value)


def _silence(access: Access) -> str:
    seconds = f"{STORAGE_CHECK_TIMEOUT.value:g} s"
    if isinstance(access, CephAccess):
        # A client that is refused goes on waiting for any monitor, or protocol, that has not answered.
        return (
            f"Ceph did not let it in within {seconds}. It must reach the monitors "
            f"({', '.join(access.monitors)}) and the OSDs, and they must accept client.{access.user}'s key."
        )
    return f"It could not open a file there in {seconds}. Check that the directory's server answers."


def _explain(access: Access, cause: str) -> str:
    def says(*symptoms: str) -> bool:
        return any(symptom in cause for symptom in symptoms)

    denied, missing = says("Permission denied", "Operation not permitted"), says("No such file or directory")
    if isinstance(access, DirectoryAccess):
        if missing:
            return f"It does not see the workers' files in {access.path}. Mount the same directory there."
        if denied or says("Read-only file system"):
            return (
                f"Its QEMU may not write the files in {access.path}. Mount it for writing, and let the user "
                "that QEMU runs as enter it and write them."
            )
        if says("O_DIRECT"):
            return f"The file system of {access.path} does not allow direct I/O."
        if says("Failed to lock", "No locks available"):
            return f"It cannot lock files in {access.path}. Mount it with locks, as NFS 4 has."
    elif isinstance(access, CephAccess):
        if says("Unknown driver 'rbd'", "Unknown protocol 'rbd'"):
            return "Its QEMU has no RBD module. Install qemu-block-extra, or qemu-kvm-block-rbd."
        if says("virSecretDefineXML"):
            return "Its libvirt cannot keep Ceph's key. It needs the secret driver."
        if says("error connecting"):
            if denied or says("Input/output error", "Invalid argument"):
                return f"Ceph refused the key of client.{access.user}. Check the key, and the host's clock."
            return f"It cannot reach Ceph's monitors ({', '.join(access.monitors)})."
        if denied:
            return f"client.{access.user} may not write to the pool {access.pool}. Give it `profile rbd`."
        if missing:
            return f"It does not find the workers' disks in the pool {access.pool}."
    return f"Its QEMU cannot open a disk there: {cause}"

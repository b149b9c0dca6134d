"""Ceph's key on a host: a private libvirt secret for each attachment, whose id is the secret's.

Ceph lets any number of guests write one disk, so the secret is also the fence against a worker that wakes
late. Every call to a host first confirms the worker's lease. So a worker gives the key, finds that it still
holds its operation, and only then attaches or starts. Whoever takes over removes the secret before it calls
the volume free, and the late attach or start fails for want of it.
"""

import base64
from uuid import UUID

import libvirt

from cloudsite.volumes.service import CephAccess
from compute.drivers.errors import DriverError
from compute.drivers.libvirt.connection import Remote, tolerating
from compute.drivers.libvirt.markup import element, render


def give(connection: Remote, guest: UUID, secret: UUID, access: CephAccess, *, lasting: bool = True) -> None:
    """One that is not `lasting` is never written to the host's disk."""
    try:
        key = base64.b64decode(access.key, validate=True)
    except ValueError:
        raise DriverError("The back end's Ceph key is not base64. An operator must correct it.") from None
    usage = element("usage", element("name", f"{_prefix(guest)}{secret}"), type="ceph")
    definition = element(
        "secret", element("uuid", str(secret)), usage, private="yes", ephemeral="no" if lasting else "yes"
    )
    connection.secretDefineXML(render(definition)).setValue(key)


def remove(connection: Remote, secret: UUID) -> None:
    with tolerating(libvirt.VIR_ERR_NO_SECRET):
        connection.secretLookupByUUIDString(str(secret)).undefine()


def remove_all(connection: Remote, guest: UUID) -> None:
    with tolerating(libvirt.VIR_ERR_NO_SUPPORT):  # A libvirt without the secret driver has none.
        for secret in connection.listAllSecrets():
            if secret.usageID().startswith(_prefix(guest)):
                with tolerating(libvirt.VIR_ERR_NO_SECRET):
                    secret.undefine()


def _prefix(guest: UUID) -> str:
    return f"cloudsite-{guest}-"

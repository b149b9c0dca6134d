"""Why a live migration failed. libvirt tells only its caller, who leaves a report for the other workers.

The report is in the running domain's metadata, which is replaced in one call, so nobody reads half of it.
The host shows that a migration is over before it answers the caller. So the caller first leaves an empty
report, which says that one is to come.
"""

from xml.etree.ElementTree import fromstring

import libvirt

from compute.drivers.libvirt.connection import Remote, tolerating
from compute.drivers.libvirt.markup import element, render

_NAMESPACE = "urn:cloudsite:migration"
_ELEMENT, _LIVE = libvirt.VIR_DOMAIN_METADATA_ELEMENT, libvirt.VIR_DOMAIN_AFFECT_LIVE
_NOT_RUNNING = (libvirt.VIR_ERR_OPERATION_INVALID, libvirt.VIR_ERR_NO_DOMAIN)


def promise(domain: Remote) -> None:
    give(domain, "")


def give(domain: Remote, cause: str) -> None:
    with tolerating(*_NOT_RUNNING):
        domain.setMetadata(_ELEMENT, render(element("failure", cause)), "migration", _NAMESPACE, _LIVE)


def withdraw(domain: Remote) -> None:
    with tolerating(*_NOT_RUNNING):
        domain.setMetadata(_ELEMENT, None, None, _NAMESPACE, _LIVE)


def read(domain: Remote) -> str | None:
    """The cause. Empty if it is still to come, and None if no report is due."""
    with tolerating(libvirt.VIR_ERR_NO_DOMAIN_METADATA, *_NOT_RUNNING):
        return fromstring(domain.metadata(_ELEMENT, _NAMESPACE, _LIVE)).text or ""
    return None

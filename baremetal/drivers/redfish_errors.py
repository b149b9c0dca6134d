"""What went wrong with a Redfish BMC, in words that name the next step."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from http import HTTPStatus

from sushy import exceptions

from baremetal.drivers.protocol import TIMEOUT, BmcBusy, BmcError, BmcRefused

log = logging.getLogger(__name__)

# At lower levels it logs whole requests. Each failure is reported here, once, in the node's last_error.
logging.getLogger("sushy").setLevel(logging.CRITICAL)

ABSENT = (exceptions.MissingAttributeError, exceptions.ResourceNotFoundError)
_BUSY = (HTTPStatus.CONFLICT, HTTPStatus.SERVICE_UNAVAILABLE)


def is_rejection(error: exceptions.SushyError) -> bool:
    """Whether the BMC objects to what was asked, so that another way of asking may work."""
    if isinstance(error, exceptions.HTTPError):
        return error.status_code not in _BUSY and not isinstance(error, exceptions.AccessError)
    return isinstance(error, exceptions.MissingActionError)


@contextmanager
def explaining(address: str, privilege: str = "Login") -> Iterator[None]:
    """`privilege` is Redfish's name for the one that the block's calls need."""
    bmc = f"The BMC at {address}"
    try:
        yield
    except exceptions.AccessError as error:
        if error.status_code == HTTPStatus.FORBIDDEN:
            said = f" It said: {_shortened(error.detail)}" if error.detail else ""
            raise BmcRefused(
                f"{bmc} forbids this to the account in redfish_username. "
                f"Give that account a role with the {privilege} privilege.{said}"
            ) from None
        raise BmcRefused(f"{bmc} refused the login. Check redfish_username and redfish_password.") from None
    except exceptions.ConnectionError as error:
        if "timed out" in str(error):
            raise BmcError(f"{bmc} did not answer within {TIMEOUT.value:g} s.") from None
        if "SSL" in str(error):
            raise BmcRefused(
                f"{bmc} failed the TLS check. See redfish_address and redfish_verify_ca."
            ) from None
        raise BmcError(f"{bmc} cannot be reached. Check redfish_address and the network.") from None
    except exceptions.SushyError as error:
        if getattr(error, "status_code", None) in _BUSY:
            raise BmcBusy(f"{bmc} is busy: {_shortened(error)}") from None
        raise BmcError(f"{bmc} could not do it: {_shortened(error)}") from None
    except (OSError, ValueError, TypeError, AttributeError, LookupError) as error:
        # sushy trusts the shape of an answer, so something that is not a BMC can raise any of these.
        log.info("%s gave an answer that could not be used", bmc, exc_info=True)
        raise BmcError(f"{bmc} could not be used as a Redfish service ({type(error).__name__}).") from None


def _shortened(said: object) -> str:
    return str(said)[:500].replace("\0", "")

"""Keep a server on the hosts that reach its volumes. `store.host_storage` sets the traits."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from cloudsite.core.errors import Conflict
from cloudsite.volumes.service import Backend
from compute.models import Host
from compute.store.drivers import is_real
from compute.store.host_storage import LACKS_SIMULATOR, REACHES, reaches, trait_of
from placement.service import Explanation, Filter, Request

ONLY_SIMULATED = "The server has a simulated volume, which only a simulated host can take."
_NOTES = {
    REACHES: "The server needs a host that reaches the storage back end of each of its volumes.",
    LACKS_SIMULATOR: ONLY_SIMULATED,
}


def reaching(request: Request, backends: Iterable[Backend]) -> Request:
    """The request, for a host that reaches all of these."""
    if not (backends := list(backends)):
        return request
    needs = Filter.of(
        required=sorted({trait_of(each) for each in backends if not each.is_simulated}),
        forbidden=[LACKS_SIMULATOR for each in backends if each.is_simulated],
    )
    return replace(request, root_traits=request.root_traits & needs)


def require_reach(host: Host, backend: Backend) -> None:
    """For a server that has its host already. The refusal names no host, so any user may read it."""
    if reaches(host, backend):
        return
    if backend.is_simulated:
        cause = "The volume is simulated, and the server is real. Use a volume of another type."
    elif not is_real(host):
        cause = "The server is simulated, and the volume is real. Use a volume of another type."
    else:
        cause = "An operator must mend that and run `manage.py storage check`, or migrate the server."
    raise Conflict(f"The server's host does not reach the volume's storage back end. {cause}")


def is_too_real(request: Request, host: Host) -> bool:
    """Whether the host would have been ruled out, if its traits were up to date."""
    return LACKS_SIMULATOR in request.root_traits.forbidden and is_real(host)


def notes_on(explanation: Explanation) -> Iterator[str]:
    """A sentence for each kind of those traits that ruled a host out."""
    return (note for trait, note in _NOTES.items() if explanation.blames(trait))

"""Create and change flavors, their extra specs and who may use them."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from cloudsite.core.db import CONTROL, transaction
from cloudsite.core.errors import Conflict, NotFound
from cloudsite.core.policy import Caller, Policy
from compute.models import Flavor
from compute.policies import flavors as policies
from compute.queries.flavors import find
from compute.queries.quotas import require_project
from compute.store import flavors


def create(caller: Caller, flavor: Flavor) -> Flavor:
    caller.require(policies.CREATE)
    return flavors.create(flavor)


def describe(caller: Caller, flavorid: str, description: str | None) -> Flavor:
    with _locked(caller, policies.UPDATE, flavorid) as flavor:
        return flavors.change(flavor, description=description)


def delete(caller: Caller, flavorid: str) -> None:
    with _locked(caller, policies.DELETE, flavorid) as flavor:
        flavors.delete(flavor)


def set_extra_specs(caller: Caller, flavorid: str, specs: Mapping[str, str]) -> None:
    """Add or replace these, and keep the others."""
    with _locked(caller, policies.CREATE_SPECS, flavorid) as flavor:
        flavors.change(flavor, extra_specs={**flavor.extra_specs, **specs})


def update_extra_spec(caller: Caller, flavorid: str, key: str, value: str) -> None:
    with _locked(caller, policies.UPDATE_SPEC, flavorid) as flavor:
        flavors.change(flavor, extra_specs={**flavor.extra_specs, key: value})


def delete_extra_spec(caller: Caller, flavorid: str, key: str) -> None:
    with _locked(caller, policies.DELETE_SPEC, flavorid) as flavor:
        if flavor.extra_specs.pop(key, None) is None:
            raise NotFound(f"Flavor {flavorid} has no extra specs with key {key[:255]}.")
        flavors.change(flavor, extra_specs=flavor.extra_specs)


def grant(caller: Caller, flavorid: str, project_id: str, *, even_if_public: bool = False) -> list[str]:
    """Returns the projects that now have access."""
    with _locked(caller, policies.GRANT, flavorid) as flavor:
        require_project(project_id)
        if flavor.is_public and not even_if_public:
            raise Conflict("Can not add access to a public flavor.")
        return flavors.grant(flavor, project_id)


def revoke(caller: Caller, flavorid: str, project_id: str) -> list[str]:
    """Returns the projects that still have access."""
    caller.require(policies.REVOKE)
    return flavors.revoke(find(caller, flavorid), project_id)


@contextmanager
def _locked(caller: Caller, policy: Policy, flavorid: str) -> Iterator[Flavor]:
    """Authorise, and open a transaction that holds the flavor's row."""
    caller.require(policy)
    with transaction(CONTROL):
        flavors.hold(flavorid)
        yield find(caller, flavorid)

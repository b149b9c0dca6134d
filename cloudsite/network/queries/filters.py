"""The filters of each kind of list. As in Neutron, the values of a repeated parameter are alternatives."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

from django.core.exceptions import ValidationError
from django.db import models
from django.db.models import Q

from cloudsite.core import values
from cloudsite.core.db.filters import NOTHING, Filter, in_second
from cloudsite.core.errors import InvalidField
from cloudsite.core.policy import Caller
from cloudsite.network import policies
from cloudsite.network.models import Address, Membership, Network, Port, Resource, Rule, Subnet
from cloudsite.network.store import bindings

_BOOLEANS = values.Booleans(("true", "1"), ("false", "0"), "It must be true or false.")


def table(
    caller: Caller, model: type[Resource], columns: Mapping[str, str], constants: Mapping[str, object]
) -> dict[str, Filter]:
    """`columns` has each attribute's column, and `constants` the attributes that every row has alike."""
    known: dict[str, Filter] = {
        "changed_since": lambda name, texts: Q(updated_at__gte=values.time(name, texts[-1])),
        **{name: partial(_constant, value) for name, value in constants.items()},
        **{name: partial(_one_of, model, column) for name, column in columns.items()},
    }
    if model is Subnet:
        known["shared"] = partial(_boolean, "network__shared")
        known["router:external"] = partial(_boolean, "network__external")
    if model is Network:
        known["is_default"] = _is_default
    if model is Rule:
        known["remote_ip_prefix"] = lambda name, texts: (
            Q(remote_ip_prefix__in=texts) | Q(given_prefix__in=texts)
        )
    if model is Port:
        known |= {"security_groups": _in_groups, "fixed_ips": _with_addresses}
        if caller.may(policies.SEE_BINDING):
            known["binding:host_id"] = lambda name, texts: bindings.on_hosts(texts)
    return known


def _constant(value: object, name: str, texts: Sequence[str]) -> Q:
    return Q() if str(value).lower() in map(str.lower, texts) else NOTHING


def _boolean(column: str, name: str, texts: Sequence[str]) -> Q:
    return Q((f"{column}__in", [_BOOLEANS.parse(name, text) for text in texts]))


def _is_default(name: str, texts: Sequence[str]) -> Q:
    wanted = {_BOOLEANS.parse(name, text) for text in texts}
    return Q(*(Q(is_default=True) if each else ~Q(is_default=True) for each in wanted), _connector=Q.OR)


def _one_of(model: type[models.Model], column: str, name: str, texts: Sequence[str]) -> Q:
    field: Any = model._meta.get_field(column)
    if isinstance(field, models.BooleanField):
        return _boolean(column, name, texts)
    if isinstance(field, models.DateTimeField):
        return Q(*(in_second(column, values.time(name, text)) for text in texts[:100]), _connector=Q.OR)
    wanted = []
    for text in texts:
        with suppress(ValidationError):  # What a column cannot hold, no row has.
            value = field.to_python(text)
            field.run_validators(value)
            wanted.append(value)
    return Q((f"{column}__in", wanted))


def _in_groups(name: str, texts: Sequence[str]) -> Q:
    return Q(pk__in=Membership.objects.filter(_one_of(Membership, "group_id", name, texts)).values("port_id"))


def _with_addresses(name: str, terms: Sequence[str]) -> Q:
    """Terms with one key are alternatives, and every key must match."""
    by_key: dict[str, Q] = {}
    for term in terms[:100]:
        key, _, value = term.partition("=")
        if key == "ip_address":
            match = Q(ip=value.lower())
        elif key == "ip_address_substr":
            match = Q(ip__contains=value.lower())
        elif key == "subnet_id":
            match = _one_of(Address, key, key, [value])
        else:
            raise InvalidField(name, "Give ip_address=, ip_address_substr= or subnet_id=, and a value.")
        by_key[key] = by_key.get(key, Q()) | match
    return Q(pk__in=Address.objects.filter(*by_key.values()).values("port_id"))

"""The API's refusals in the console's words. Clients match the API's own, so those cannot change."""

import re
from collections.abc import Mapping

from cloudsite.console.wording import QUOTAS, amount
from cloudsite.core.db import CONTROL, DatabaseUnavailable
from cloudsite.core.errors import CloudError, InvalidField
from cloudsite.core.quotas.engine import Excess
from compute.store.quotas import OverQuota

_NO_QUOTA = "Delete what you no longer need, or ask an admin for a higher quota."
_UUID = re.compile("[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_REWORDED = {
    r"Quota exceeded for resources: \['(\w+)'\]\. The limit is (\d+)\.": lambda found: (
        f"{QUOTAS.get(found[1], found[1].replace('_', ' ').capitalize())}: "
        f"the project has all {found[2]} that it may. {_NO_QUOTA}"
    ),
    r"^Policy doesn't allow (\S+) to be performed\.": lambda found: (
        f"Your role does not allow this ({found[1]}). Ask an admin for one that does."
    ),
    r"Cannot '[^']+' instance (\S+) while it is in \w+ (\S+?)\.?$": lambda found: (
        f"Server {found[1]} is {re.sub('[-_]', ' ', found[2])} now, so this cannot be done. "
        "Close this to see what can."
    ),
    r"Quota exceeded for (gigabytes|volumes|snapshots)\. The limit is (\d+)\..*": lambda found: (
        f"{QUOTAS[found[1]]}: that would be over the project's {amount(int(found[2]), found[1])}. {_NO_QUOTA}"
    ),
    r"Quota exceeded for per_volume_gigabytes\. The limit is (\d+)\.": lambda found: (
        f"One volume can have at most {found[1]} GiB."
    ),
    r"Name one in rescue_image_ref|or another as `imageRef`": lambda found: (
        "Choose one" if "rescue" in found[0] else "or another that you choose"
    ),
    r"This request needs a token that is scoped to a project\.": lambda found: (
        "This belongs to a project. Choose one at the top of the page first."
    ),
    r"No valid host was found\.": lambda found: "No host can take it.",
    r"\b([Ii])nstance(?= \(?[0-9a-f]{8}-)": lambda found: "Server" if found[1] == "I" else "server",
}


def in_words(error: CloudError, names: Mapping[str, str] | None = None) -> str:
    """`names` stand in for the ids that the message gives."""
    if isinstance(error, OverQuota) and error.excess:
        lacks = map(_lack, error.excess)
        return "\n".join(["That is over the project's quota.", *lacks, _NO_QUOTA])
    text = error.message
    if isinstance(error, InvalidField):
        text = f"{error.field.replace('_', ' ').capitalize()}: {error.reason}"
    return naming(reworded(text), names or {})


def naming(text: str, names: Mapping[str, str]) -> str:
    return _UUID.sub(lambda found: names.get(found[0], found[0]), text)


def reworded(text: str) -> str:
    for pattern, reword in _REWORDED.items():
        text = re.sub(pattern, reword, text)
    return text


def of_a_change(error: CloudError, names: Mapping[str, str]) -> str:
    """For an error that came once the action had begun."""
    if not isinstance(error, DatabaseUnavailable):
        return in_words(error, names)
    which = "The control database" if error.alias == CONTROL else f"The database of cell {error.alias}"
    return (
        f"{which} {error.reason}, so this may or may not have taken effect. "
        "When it is back, look before you try again."
    )


def _lack(excess: Excess) -> str:
    figures = (excess.wanted, max(excess.limit - excess.in_use, 0), excess.limit)
    wanted, left, limit = (amount(each, excess.resource) for each in figures)
    return f"{QUOTAS[excess.resource]}: this needs {wanted}, with {left} of {limit} left."

"""The options that Django's settings are made from, and the check of all options at start."""

import os
from difflib import get_close_matches
from functools import cache
from ipaddress import IPv4Network, IPv6Network, ip_network

from django.core.exceptions import ImproperlyConfigured

from cloudsite.core.options import Option, declared

DIR = Option(
    "dir", ".cloudsite", "The folder of a cloud made by `up`. Its settings.json fills in what is unset."
)
DATABASE_URL = Option(
    "database_url", "", "Required. The control database: `postgresql://USER:PASSWORD@HOST/NAME`.", secret=True
)
SECRET_KEY = Option(
    "secret_key",
    "",
    "Required. 50 or more random characters, the same everywhere. Stored credentials are encrypted with it.",
    secret=True,
)
BROKER_URL = Option(
    "broker_url",
    "",
    "Redis, as `redis://…`, or its sentinels, as `sentinel://…;sentinel://…`. With none, workers only poll.",
    secret=True,
)
BROKER_MASTER = Option(
    "broker_master", "", "With a `sentinel://` broker URL, the name under which the sentinels watch Redis."
)
SENTINEL_PASSWORD = Option("sentinel_password", "", "The sentinels' own password, if any.", secret=True)
STATE_DIR = Option("state_dir", "", "Holds files such as images. Default: the folder in `CLOUDSITE_DIR`.")
POLICY_FILE = Option("policy_file", "", "A YAML or JSON file of policy overrides.")
PUBLIC_URL = Option(
    "public_url",
    "",
    "The cloud's address in links and the catalog. With `https://`, plain HTTP is redirected and HSTS is "
    "sent. Default: the address that each request used.",
)
ALLOWED_HOSTS = Option(
    "allowed_hosts", "localhost,127.0.0.1,[::1]", "Host names to answer to, besides the public URL's."
)
TRUSTED_PROXIES = Option(
    "trusted_proxies",
    "127.0.0.1,::1",
    "Addresses or networks whose `X-Forwarded-For` and `X-Forwarded-Proto` are believed.",
)
LOG_FORMAT = Option("log_format", "text", "How lines on standard error look.", choices=("text", "json"))
LOG_LEVEL = Option(
    "log_level",
    "WARNING",
    "`INFO` adds a line for each request and each finished operation.",
    choices=("DEBUG", "INFO", "WARNING", "ERROR"),
)


def trusted_proxies() -> list[IPv4Network | IPv6Network]:
    return _networks(TRUSTED_PROXIES.value)


def verify() -> None:
    """Refuse to start on a missing secret or a bad value, which would otherwise show only later."""
    for required in (DATABASE_URL, SECRET_KEY):
        if not required.value:
            raise ImproperlyConfigured(
                f"{required.variable} is not set. See docs/reference/configuration.md."
            )
    for option in declared.values():
        _ = option.value
    trusted_proxies()
    if BROKER_URL.value.startswith("sentinel:") and not BROKER_MASTER.value:
        raise ImproperlyConfigured(f"A sentinel:// broker URL needs {BROKER_MASTER.variable} too.")
    if PUBLIC_URL.value and not PUBLIC_URL.value.startswith(("http://", "https://")):
        raise ImproperlyConfigured(f"{PUBLIC_URL.variable} must begin with https:// or http://.")


def misspelt() -> dict[str, str]:
    """Variables that are set and mean nothing, each with the option that it is close to."""
    unknown = (name for name in os.environ if name.startswith("CLOUDSITE_") and name not in declared)
    return {name: near for name in unknown for near in get_close_matches(name, declared, 1, 0.9)}


@cache
def _networks(text: str) -> list[IPv4Network | IPv6Network]:
    try:
        return [ip_network(each.strip(), strict=False) for each in text.split(",") if each.strip()]
    except ValueError as error:
        raise ImproperlyConfigured(f"{TRUSTED_PROXIES.variable}: {error}.") from None

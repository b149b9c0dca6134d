"""The `clouds.yaml` that OpenStack's clients log in with. `up` imports this, so it needs no Django."""

from collections.abc import Mapping

import yaml

from cloudsite.identity.catalog import REGION


def document(url: str, logins: Mapping[str, Mapping[str, str]], auth_type: str = "password") -> str:
    """`logins` has each cloud's name, and its `auth` section without the URL."""
    clouds = {
        name: {
            "auth_type": auth_type,
            "auth": {"auth_url": auth_url(url), **auth},
            "region_name": REGION,
            "identity_api_version": "3",
        }
        for name, auth in logins.items()
    }
    return yaml.safe_dump({"clouds": clouds}, sort_keys=False)


def auth_url(url: str) -> str:
    return f"{url}/identity/v3"

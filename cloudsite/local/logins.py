"""How clients log in to a local cloud: the clouds of its `clouds.yaml`, and its `openrc`."""

import shlex

from cloudsite import clouds_yaml
from cloudsite.identity.catalog import REGION
from cloudsite.local.folder import Cloud

ALT_USER = "alt_demo"
"""DevStack's second member, and also that user's project."""
DOMAIN = "Default"


def clouds(cloud: Cloud, url: str) -> str:
    passwords = _passwords(cloud)

    def login(user: str, **scope: str) -> dict[str, str]:
        scope = scope or {"project_name": user, "project_domain_name": DOMAIN}
        return {"username": user, "password": passwords[user], "user_domain_name": DOMAIN, **scope}

    logins = {"cloudsite": login("demo"), "cloudsite-admin": login("admin")}
    if cloud.devstack:
        logins |= {
            "devstack": login("demo"),
            "devstack-alt": login(ALT_USER),
            "devstack-admin": login("admin"),
            "devstack-system-admin": login("admin", system_scope="all"),
        }
    return clouds_yaml.document(url, logins)


def openrc(cloud: Cloud, url: str) -> str:
    cases = "\n".join(
        f"    {user}) export OS_PASSWORD={shlex.quote(password)} ;;"
        for user, password in _passwords(cloud).items()
    )
    return f"""\
# Usage: source openrc [user [project]]
# `up` writes this file anew at every start.
export OS_USERNAME="${{1:-demo}}"
export OS_PROJECT_NAME="${{2:-demo}}"
case "$OS_USERNAME" in
{cases}
    *) unset OS_PASSWORD ;; # The client asks for it.
esac
export OS_AUTH_TYPE=password
export OS_AUTH_URL={shlex.quote(clouds_yaml.auth_url(url))}
export OS_IDENTITY_API_VERSION=3
export OS_REGION_NAME={REGION}
export OS_USER_DOMAIN_ID={DOMAIN.lower()}
export OS_PROJECT_DOMAIN_ID={DOMAIN.lower()}
"""


def _passwords(cloud: Cloud) -> dict[str, str]:
    return {"admin": cloud.admin_password, "demo": cloud.member_password, ALT_USER: cloud.alt_password}

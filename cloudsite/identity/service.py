"""All that another app may call of the Identity service. Nothing here authorises."""

from cloudsite.identity.queries.projects import names as project_names
from cloudsite.identity.store.grants import in_force as roles_in_force
from cloudsite.identity.store.projects import project_exists

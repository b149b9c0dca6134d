"""Keystone's policy names. As there, an admin of any project administers the whole cloud."""

from cloudsite.core.policy import ADMIN, ANYONE, SAME_PROJECT, SAME_USER, SERVICE, Policy, checks

OVERSEER = ADMIN | (checks.SYSTEM_SCOPE & checks.has_role("reader"))

VALIDATE_TOKEN = Policy("identity:validate_token", OVERSEER | SERVICE | SAME_USER, "Show a token.")
REVOKE_TOKEN = Policy("identity:revoke_token", ADMIN | SAME_USER, "Revoke a token.")
GET_AUTH_CATALOG = Policy("identity:get_auth_catalog", ANYONE, "Show the catalog.")
GET_AUTH_PROJECTS = Policy("identity:get_auth_projects", ANYONE, "List the projects one can log in to.")
GET_AUTH_DOMAINS = Policy("identity:get_auth_domains", ANYONE, "List the domains one can log in to.")
GET_AUTH_SYSTEM = Policy("identity:get_auth_system", ANYONE, "Ask whether one can log in to the system.")

LIST_DOMAINS = Policy("identity:list_domains", ANYONE, "List the one domain.")
GET_DOMAIN = Policy("identity:get_domain", ANYONE, "Show the one domain.")
LIST_REGIONS = Policy("identity:list_regions", ANYONE, "List the one region.")
GET_REGION = Policy("identity:get_region", ANYONE, "Show the one region.")
LIST_SERVICES = Policy("identity:list_services", OVERSEER, "List the catalog's services.")
GET_SERVICE = Policy("identity:get_service", OVERSEER, "Show a service.")
LIST_ENDPOINTS = Policy("identity:list_endpoints", OVERSEER, "List the catalog's endpoints.")
GET_ENDPOINT = Policy("identity:get_endpoint", OVERSEER, "Show an endpoint.")

LIST_PROJECTS = Policy("identity:list_projects", OVERSEER, "List every project.")
LIST_USER_PROJECTS = Policy("identity:list_user_projects", OVERSEER | SAME_USER, "List a user's projects.")
GET_PROJECT = Policy("identity:get_project", OVERSEER | SAME_PROJECT, "Show a project.")
CREATE_PROJECT = Policy("identity:create_project", ADMIN, "Create a project.")
UPDATE_PROJECT = Policy("identity:update_project", ADMIN, "Change or disable a project.", owned=True)
DELETE_PROJECT = Policy("identity:delete_project", ADMIN, "Delete a project.", owned=True)
LIST_TAGS = Policy("identity:list_project_tags", OVERSEER | SAME_PROJECT, "List a project's tags.")
GET_TAG = Policy("identity:get_project_tag", OVERSEER | SAME_PROJECT, "Check that a project has a tag.")
CREATE_TAG = Policy("identity:create_project_tag", ADMIN, "Add a tag to a project.", owned=True)
UPDATE_TAGS = Policy("identity:update_project_tags", ADMIN, "Replace a project's tags.", owned=True)
DELETE_TAG = Policy("identity:delete_project_tag", ADMIN, "Remove a tag from a project.", owned=True)
DELETE_TAGS = Policy("identity:delete_project_tags", ADMIN, "Remove all of a project's tags.", owned=True)

LIST_USERS = Policy("identity:list_users", OVERSEER, "List every user.")
GET_USER = Policy("identity:get_user", OVERSEER | SAME_USER, "Show a user.")
CREATE_USER = Policy("identity:create_user", ADMIN, "Create a user.")
UPDATE_USER = Policy(
    "identity:update_user", ADMIN, "Change or disable a user, or set their password.", owned=True
)
DELETE_USER = Policy("identity:delete_user", ADMIN, "Delete a user.", owned=True)

LIST_GROUPS = Policy("identity:list_groups", OVERSEER, "List every group.")
LIST_USER_GROUPS = Policy("identity:list_groups_for_user", OVERSEER | SAME_USER, "List a user's groups.")
GET_GROUP = Policy("identity:get_group", OVERSEER, "Show a group.")
CREATE_GROUP = Policy("identity:create_group", ADMIN, "Create a group.")
UPDATE_GROUP = Policy("identity:update_group", ADMIN, "Change a group.")
DELETE_GROUP = Policy("identity:delete_group", ADMIN, "Delete a group.")
LIST_MEMBERS = Policy("identity:list_users_in_group", OVERSEER, "List a group's users.")
CHECK_MEMBER = Policy("identity:check_user_in_group", OVERSEER, "Check that a user is in a group.")
ADD_MEMBER = Policy("identity:add_user_to_group", ADMIN, "Add a user to a group.")
REMOVE_MEMBER = Policy("identity:remove_user_from_group", ADMIN, "Remove a user from a group.")

LIST_ROLES = Policy("identity:list_roles", OVERSEER, "List roles.")
GET_ROLE = Policy("identity:get_role", OVERSEER, "Show a role.")
CREATE_ROLE = Policy("identity:create_role", ADMIN, "Create a role.")
UPDATE_ROLE = Policy("identity:update_role", ADMIN, "Change a role.")
DELETE_ROLE = Policy("identity:delete_role", ADMIN, "Delete a role.")
LIST_INFERENCES = Policy("identity:list_role_inference_rules", OVERSEER, "List what every role implies.")
LIST_IMPLIED_ROLES = Policy("identity:list_implied_roles", OVERSEER, "List what one role implies.")
GET_IMPLIED_ROLE = Policy("identity:get_implied_role", OVERSEER, "Check that one role implies another.")
CREATE_IMPLIED_ROLE = Policy("identity:create_implied_role", ADMIN, "Make one role imply another.")
DELETE_IMPLIED_ROLE = Policy("identity:delete_implied_role", ADMIN, "Stop one role implying another.")

LIST_ASSIGNMENTS = Policy("identity:list_role_assignments", OVERSEER, "List every grant.", owned=True)
LIST_GRANTS = Policy("identity:list_grants", OVERSEER, "List a user's or group's project roles.")
CHECK_GRANT = Policy("identity:check_grant", OVERSEER, "Check a user's or group's project role.")
CREATE_GRANT = Policy("identity:create_grant", ADMIN, "Grant a role on a project.", owned=True)
REVOKE_GRANT = Policy("identity:revoke_grant", ADMIN, "Take away a role on a project.", owned=True)
LIST_SYSTEM_GRANTS = Policy("identity:list_system_grants_for_user", OVERSEER, "List a user's system roles.")
CHECK_SYSTEM_GRANT = Policy("identity:check_system_grant_for_user", OVERSEER, "Check a user's system role.")
CREATE_SYSTEM_GRANT = Policy("identity:create_system_grant_for_user", ADMIN, "Give a user a system role.")
REVOKE_SYSTEM_GRANT = Policy("identity:revoke_system_grant_for_user", ADMIN, "Take a system role away.")
LIST_GROUP_SYSTEM_GRANTS = Policy(
    "identity:list_system_grants_for_group", OVERSEER, "List a group's system roles."
)
CHECK_GROUP_SYSTEM_GRANT = Policy(
    "identity:check_system_grant_for_group", OVERSEER, "Check a group's system role."
)
CREATE_GROUP_SYSTEM_GRANT = Policy(
    "identity:create_system_grant_for_group", ADMIN, "Give a group a system role."
)
REVOKE_GROUP_SYSTEM_GRANT = Policy(
    "identity:revoke_system_grant_for_group", ADMIN, "Take a system role from a group."
)
ABOVE_OWN_ROLES = Policy(
    "cloudsite:identity:above_own_roles",
    ADMIN,
    "Grant, take or change a role that one lacks, or a user or group that has one.",
)

LIST_CREDENTIALS = Policy(
    "identity:list_application_credentials", OVERSEER | SAME_USER, "List a user's application credentials."
)
GET_CREDENTIAL = Policy(
    "identity:get_application_credential", OVERSEER | SAME_USER, "Show an application credential."
)
CREATE_CREDENTIAL = Policy(
    "identity:create_application_credential", SAME_USER, "Create an application credential for oneself."
)
DELETE_CREDENTIAL = Policy(
    "identity:delete_application_credential", ADMIN | SAME_USER, "Delete an application credential."
)
LIST_ACCESS_RULES = Policy("identity:list_access_rules", OVERSEER | SAME_USER, "List a user's access rules.")
GET_ACCESS_RULE = Policy("identity:get_access_rule", OVERSEER | SAME_USER, "Show an access rule.")
DELETE_ACCESS_RULE = Policy("identity:delete_access_rule", ADMIN | SAME_USER, "Delete an access rule.")

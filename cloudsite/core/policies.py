from cloudsite.core.policy import ADMIN, PROJECT_READER, Policy

LIST_OPERATIONS = Policy("cloudsite:operations:list", ADMIN, "See the workers and their work.")
RETRY_OPERATION = Policy("cloudsite:operations:retry", ADMIN, "Have an operation try again.")
CANCEL_OPERATION = Policy("cloudsite:operations:cancel", ADMIN, "Cancel an operation.")

SHOW_QUOTAS = Policy(
    "cloudsite:quotas:show", ADMIN | PROJECT_READER, "Show a project's image or bare-metal quotas."
)
UPDATE_QUOTAS = Policy("cloudsite:quotas:update", ADMIN, "Change those quotas, or return to the defaults.")

from cloudsite.core.policy import ADMIN, Policy

LIST_OPERATIONS = Policy("cloudsite:operations:list", ADMIN, "See the workers and their work.")
RETRY_OPERATION = Policy("cloudsite:operations:retry", ADMIN, "Have an operation try again.")
CANCEL_OPERATION = Policy("cloudsite:operations:cancel", ADMIN, "Cancel an operation.")

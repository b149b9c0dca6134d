from cloudsite.core.policy import ADMIN, Policy

SHOW = Policy("cloudsite:upgrade:show", ADMIN, "See where an upgrade stands.")
MIGRATE_DATA = Policy("cloudsite:upgrade:migrate_data", ADMIN, "Run, start or pause data migrations.")
ADVANCE = Policy("cloudsite:upgrade:advance", ADMIN, "Expand, finalise or contract.")

from cloudsite.core.policy import ADMIN, Policy

READ = Policy("cloudsite:audit:show", ADMIN, "Audit the cloud.")
REPAIR = Policy("cloudsite:audit:repair", ADMIN, "Repair what an audit has found.")

from cloudsite.core.policy import ADMIN, Policy

METRICS = Policy("cloudsite:metrics", ADMIN, "Read /metrics.")

"""Online upgrades: releases, data migrations, schema safety and contract gates."""

"""The upgrade rehearsal. Run it with scripts/rehearse-upgrade."""

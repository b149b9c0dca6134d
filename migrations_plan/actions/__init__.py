"""The steps of an upgrade, each of which refuses to be taken out of turn."""

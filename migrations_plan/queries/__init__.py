"""Where an upgrade stands."""

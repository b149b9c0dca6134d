"""The Bare Metal API, timed beside Ironic."""

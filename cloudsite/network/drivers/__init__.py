"""What carries the networks. There is one driver, for OVN; the simulator has nothing to do."""

"""Network v2: networks, subnets, ports and security groups."""

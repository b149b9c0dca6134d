"""The Network service (Neutron v2): networks, subnets, ports and security groups."""

"""The Network service (Neutron v2): networks, ports, security groups, routers and floating IPs."""

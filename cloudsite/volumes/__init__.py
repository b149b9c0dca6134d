"""The Block Storage service: volumes and their snapshots, on back ends that the hosts share."""

"""Ironic's API at /baremetal, and batches under /cloudsite/v1/baremetal."""

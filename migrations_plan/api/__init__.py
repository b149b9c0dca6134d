"""Upgrades under /cloudsite/v1/."""

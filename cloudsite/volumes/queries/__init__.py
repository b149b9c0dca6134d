"""Reads of volumes, narrowed to what the caller may see."""

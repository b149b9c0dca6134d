"""Compute's reads, narrowed to what the caller may see."""

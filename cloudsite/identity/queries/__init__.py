"""Reads of identity, narrowed to what the caller may see."""

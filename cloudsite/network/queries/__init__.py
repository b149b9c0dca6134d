"""Reads for a caller, narrowed to what they may see."""

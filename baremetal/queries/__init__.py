"""Reads, narrowed to what the caller may see. Another project's things are not found."""

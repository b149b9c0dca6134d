"""Image v2: image records and their data."""

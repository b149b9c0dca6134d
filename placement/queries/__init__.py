"""Reads for a caller. Providers come from a cached snapshot, consumers straight from the database."""

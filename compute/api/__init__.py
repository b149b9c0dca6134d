"""The Compute API: parse, call one action or query, present the answer."""

"""The audit's reads across every database and host, and the writes that its repairs make."""

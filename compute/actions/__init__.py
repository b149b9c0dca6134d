"""Compute's writers. Each takes the caller and authorises it."""

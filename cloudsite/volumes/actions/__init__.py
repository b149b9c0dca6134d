"""Changes to volumes. Each takes the caller, and authorises."""

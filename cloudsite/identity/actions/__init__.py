"""The only writers of identity. Each takes the caller, and authorises."""

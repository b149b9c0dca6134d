"""The changes that a user can ask for. Each takes the caller, authorises, and writes through `store`."""

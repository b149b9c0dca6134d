"""The only writers. Each takes the caller and authorises. `locks` has the rules that they all follow."""

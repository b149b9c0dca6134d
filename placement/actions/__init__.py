"""The only writers. They lock in one order: consumers, custom names, then providers by id."""

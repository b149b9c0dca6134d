"""What a project may hold. A service declares its resources with `engine.Quotas`."""

"""Identity v3: projects, users, roles and tokens."""

"""Identity v3, in Keystone's shapes."""

"""Other projects' test suites, one to a folder. `scripts/conformance` installs and runs them."""

#!/usr/bin/env python3
"""Run a Cloudsite command from a checkout. An installed copy has the same as `cloudsite`."""

from cloudsite.cli import main

if __name__ == "__main__":
    main()

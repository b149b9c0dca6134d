"""The proxy's tunables. They stand apart so that they can be listed without loading it."""

from cloudsite.core.options import Option

PER_SERVER = Option("consoles_per_server", 8, "Consoles of one server that a proxy keeps open at once.")
PER_PROJECT = Option("consoles_per_project", 100, "Consoles of one project that a proxy keeps open at once.")
PER_PROXY = Option("consoles_per_proxy", 1000, "Consoles that a proxy keeps open at once, in all.")

"""Another name for `online_data_migrations`, as Neutron's operators know it."""

from migrations_plan.management.commands.online_data_migrations import Command  # noqa: F401

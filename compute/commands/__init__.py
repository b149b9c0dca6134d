"""The subcommands of `manage.py cell` and `manage.py host`, one module to each group of them."""

"""A whole cloud in one folder: `manage.py up` and the servers it runs."""

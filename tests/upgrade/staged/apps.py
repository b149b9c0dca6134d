from django.apps import AppConfig


class Notes(AppConfig):
    name = "tests.upgrade.staged"
    label = "notes"

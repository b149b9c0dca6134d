import os

import django

# The lab's modules import Cloudsite's. The cloud under test does not inherit these settings.
os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
django.setup()

from django.db import migrations, models

from cloudsite.core.db.indexes import AddIndexOnline


class Migration(migrations.Migration):
    atomic = False
    dependencies = [("network", "0007_routing")]
    operations = [
        AddIndexOnline(
            "port",
            models.Index(
                fields=["network"], condition=models.Q(address_pairs__isnull=False), name="ports_with_pairs"
            ),
        ),
    ]

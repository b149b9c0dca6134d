from django.db import migrations, models

from cloudsite.core.db.indexes import AddIndexOnline


class Migration(migrations.Migration):
    atomic = False
    dependencies = [("core", "0002_operation_parent")]

    operations = [
        AddIndexOnline(
            model_name="operation",
            index=models.Index(
                condition=models.Q(parent_id__isnull=False), fields=["parent_id"], name="operation_parent"
            ),
        ),
    ]

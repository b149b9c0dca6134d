from django.db import migrations, models

from cloudsite.core.db.indexes import AddIndexOnline


class Migration(migrations.Migration):
    atomic = False
    dependencies = [("compute", "0005_mapping_leaving")]
    operations = [
        AddIndexOnline(
            "instancemapping",
            models.Index(
                fields=["project_id", "cell"], condition=models.Q(leaving=True), name="mapping_leaving"
            ),
        )
    ]

from django.db import migrations, models

from cloudsite.core.db.indexes import AddIndexOnline

LISTED = models.Q(queued_for_delete=False) | models.Q(queued_for_delete=None) | models.Q(leaving=True)


class Migration(migrations.Migration):
    atomic = False
    dependencies = [("compute", "0017_host_recovery")]
    operations = [
        AddIndexOnline(
            "instancemapping",
            models.Index(fields=["project_id", "created_at"], condition=LISTED, name="mapping_newest"),
        )
    ]

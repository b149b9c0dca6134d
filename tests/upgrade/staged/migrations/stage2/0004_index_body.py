from django.db import migrations, models

from cloudsite.core.db.indexes import AddIndexOnline


class Migration(migrations.Migration):
    atomic = False
    dependencies = [("notes", "0003_unmap_text")]
    operations = [AddIndexOnline("note", models.Index(fields=["body"], name="note_body"))]

from django.db import migrations, models

from cloudsite.core.db import InCell


class Migration(migrations.Migration):
    operations = [
        migrations.CreateModel(
            "Note",
            [
                ("id", models.BigAutoField(primary_key=True)),
                ("text", models.TextField(null=True, db_index=True)),
            ],
            bases=(InCell, models.Model),
        )
    ]

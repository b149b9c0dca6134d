import django.db.models.deletion
from django.db import migrations, models

import cloudsite.core.db.fields


class Migration(migrations.Migration):
    dependencies = [
        ("compute", "0012_post_copy_and_rescue"),
    ]

    operations = [
        migrations.CreateModel(
            name="ConsoleToken",
            fields=[
                (
                    "digest",
                    models.CharField(
                        help_text="The token is not stored.", max_length=64, primary_key=True, serialize=False
                    ),
                ),
                ("kind", models.CharField(max_length=16)),
                ("user_id", models.CharField(help_text="Who asked for it.", max_length=255)),
                (
                    "scope_id",
                    models.CharField(
                        help_text="Their project; null for the system.", max_length=255, null=True
                    ),
                ),
                ("roles", models.JSONField(help_text="The names of the roles that they asked with.")),
                ("expires_at", models.DateTimeField(db_index=True)),
                (
                    "mapping",
                    cloudsite.core.db.fields.CascadingKey(
                        db_constraint=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="console_tokens",
                        to="compute.instancemapping",
                    ),
                ),
            ],
        ),
    ]

import django.db.models.deletion
from django.db import migrations, models

import cloudsite.core.db.fields


class Migration(migrations.Migration):
    dependencies = [
        ("images", "0002_image_reserved_bytes"),
    ]

    operations = [
        migrations.AlterField(
            model_name="image",
            name="status",
            field=models.CharField(
                choices=[
                    ("queued", "Queued"),
                    ("saving", "Saving"),
                    ("uploading", "Uploading"),
                    ("active", "Active"),
                    ("deactivated", "Deactivated"),
                    ("deleted", "Deleted"),
                ],
                default="queued",
                max_length=16,
            ),
        ),
        migrations.CreateModel(
            name="Member",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("project_id", models.CharField(db_index=True, max_length=255)),
                (
                    "status",
                    models.CharField(
                        choices=[("pending", "Pending"), ("accepted", "Accepted"), ("rejected", "Rejected")],
                        default="pending",
                        max_length=16,
                    ),
                ),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                ("updated_at", models.DateTimeField(auto_now_add=True)),
                (
                    "image",
                    cloudsite.core.db.fields.CascadingKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="members",
                        to="images.image",
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("image", "project_id"), name="one_membership_of_an_image")
                ],
            },
        ),
    ]

import django.db.models.deletion
import django.db.models.functions.text
from django.db import migrations, models

import cloudsite.identity.models


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="FailedLogins",
            fields=[
                ("key", models.CharField(max_length=64, primary_key=True, serialize=False)),
                ("count", models.PositiveIntegerField()),
                ("forgotten_at", models.DateTimeField(db_index=True)),
            ],
        ),
        migrations.CreateModel(
            name="Project",
            fields=[
                (
                    "id",
                    models.CharField(
                        default=cloudsite.identity.models.new_id,
                        max_length=64,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("name", models.CharField(max_length=64)),
                ("description", models.TextField(default="")),
                ("enabled", models.BooleanField(default=True)),
                ("tags", models.JSONField(default=list)),
                ("extra", models.JSONField(default=dict, help_text="Free properties.")),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(
                        django.db.models.functions.text.Lower("name"), name="identity_project_name"
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="Role",
            fields=[
                (
                    "id",
                    models.CharField(
                        default=cloudsite.identity.models.new_id,
                        max_length=64,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("name", models.CharField(max_length=255)),
                ("description", models.TextField(null=True)),
                (
                    "confers",
                    models.JSONField(
                        default=list,
                        help_text="Its own name and all that it implies, in lower case, so that a token costs one query.",
                    ),
                ),
                ("implies", models.ManyToManyField(related_name="implied_by", to="identity.role")),
            ],
        ),
        migrations.CreateModel(
            name="ApplicationCredential",
            fields=[
                (
                    "id",
                    models.CharField(
                        default=cloudsite.identity.models.new_id,
                        max_length=64,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("name", models.CharField(max_length=255)),
                ("description", models.TextField(null=True)),
                ("secret_hash", models.CharField(max_length=255)),
                (
                    "unrestricted",
                    models.BooleanField(default=False, help_text="May create and delete other credentials."),
                ),
                ("expires_at", models.DateTimeField(null=True)),
                (
                    "project",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="identity.project"
                    ),
                ),
                ("roles", models.ManyToManyField(related_name="+", to="identity.role")),
            ],
        ),
        migrations.CreateModel(
            name="User",
            fields=[
                (
                    "id",
                    models.CharField(
                        default=cloudsite.identity.models.new_id,
                        max_length=64,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("name", models.CharField(max_length=255)),
                (
                    "password_hash",
                    models.CharField(default="", help_text="Empty: no password will do.", max_length=255),
                ),
                ("enabled", models.BooleanField(default=True)),
                ("extra", models.JSONField(default=dict, help_text="Free properties, such as `email`.")),
                (
                    "default_project",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="identity.project",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Token",
            fields=[
                (
                    "digest",
                    models.CharField(
                        help_text="SHA-256 of the token.", max_length=64, primary_key=True, serialize=False
                    ),
                ),
                ("system_scope", models.BooleanField(default=False)),
                (
                    "role_limit",
                    models.JSONField(help_text="The only role names that its credential lends.", null=True),
                ),
                (
                    "restricted",
                    models.BooleanField(default=False, help_text="Its credential is not `unrestricted`."),
                ),
                ("methods", models.JSONField(default=list)),
                ("audit_id", models.CharField(max_length=32)),
                (
                    "chain_id",
                    models.CharField(
                        db_index=True,
                        help_text="The audit id of the login that it descends from.",
                        max_length=32,
                    ),
                ),
                ("issued_at", models.DateTimeField()),
                ("expires_at", models.DateTimeField(db_index=True)),
                (
                    "credential",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="identity.applicationcredential",
                    ),
                ),
                (
                    "project",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="identity.project",
                    ),
                ),
                (
                    "user",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="identity.user"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Grant",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "project",
                    models.ForeignKey(
                        help_text="Null: on the system.",
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="grants",
                        to="identity.project",
                    ),
                ),
                (
                    "role",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="grants", to="identity.role"
                    ),
                ),
                (
                    "user",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="grants", to="identity.user"
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="applicationcredential",
            name="user",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="credentials", to="identity.user"
            ),
        ),
        migrations.AddConstraint(
            model_name="role",
            constraint=models.UniqueConstraint(
                django.db.models.functions.text.Lower("name"), name="identity_role_name"
            ),
        ),
        migrations.AddConstraint(
            model_name="user",
            constraint=models.UniqueConstraint(
                django.db.models.functions.text.Lower("name"), name="identity_user_name"
            ),
        ),
        migrations.AddConstraint(
            model_name="grant",
            constraint=models.UniqueConstraint(
                fields=("user", "project", "role"), name="identity_project_grant"
            ),
        ),
        migrations.AddConstraint(
            model_name="grant",
            constraint=models.UniqueConstraint(
                condition=models.Q(("project", None)), fields=("user", "role"), name="identity_system_grant"
            ),
        ),
        migrations.AddConstraint(
            model_name="applicationcredential",
            constraint=models.UniqueConstraint(fields=("user", "name"), name="identity_credential_name"),
        ),
    ]

from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("core", "0001_initial")]

    operations = [
        migrations.AddField(
            model_name="operation",
            name="parent_id",
            field=models.BigIntegerField(
                help_text="The operation here that started it and waits.", null=True
            ),
        ),
    ]

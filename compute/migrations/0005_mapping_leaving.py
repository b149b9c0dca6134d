from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("compute", "0004_headroom")]
    operations = [
        migrations.AddField(
            "instancemapping",
            "leaving",
            models.BooleanField(null=True, help_text="True from its delete until its guest is destroyed."),
        )
    ]

from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("network", "0008_ports_with_pairs")]
    operations = [
        migrations.CreateModel(
            name="UnfilteredHost",
            fields=[("host", models.CharField(max_length=255, primary_key=True, serialize=False))],
        ),
    ]

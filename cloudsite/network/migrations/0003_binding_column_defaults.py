from django.db import migrations, models


class Migration(migrations.Migration):
    """Let a port be inserted without its retired columns. Release 2 still reads them, so none is null.

    SQLite rebuilds the table from its model for this, so it comes before they leave the model.
    """

    dependencies = [("network", "0002_port_bindings")]

    operations = [
        migrations.AlterField("port", "host", models.CharField(max_length=255, db_default="")),
        migrations.AlterField("port", "vif_type", models.CharField(max_length=64, db_default="unbound")),
        migrations.AlterField("port", "vnic_type", models.CharField(max_length=64, db_default="normal")),
        migrations.AlterField("port", "profile", models.JSONField(db_default={})),
    ]

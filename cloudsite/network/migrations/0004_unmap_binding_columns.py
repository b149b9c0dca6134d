from django.db import migrations


class Migration(migrations.Migration):
    """The columns stay in the table until `upgrade contract` drops them."""

    dependencies = [("network", "0003_binding_column_defaults")]

    operations = [
        migrations.SeparateDatabaseAndState(
            state_operations=[
                migrations.RemoveField("port", name) for name in ("host", "vif_type", "vnic_type", "profile")
            ]
        )
    ]

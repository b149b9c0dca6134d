from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("notes", "0002_body")]
    operations = [
        migrations.SeparateDatabaseAndState(state_operations=[migrations.RemoveField("note", "text")])
    ]

from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("compute", "0002_moves_groups_and_drains")]

    operations = [
        migrations.AddField(
            model_name="server",
            name="shelf_image_id",
            field=models.CharField(help_text="Its root disk, while shelved.", max_length=36, null=True),
        ),
    ]

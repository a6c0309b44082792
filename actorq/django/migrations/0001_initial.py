from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    operations = (
        migrations.CreateModel(
            name="StagedJob",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("namespace", models.CharField(max_length=64)),
                ("job_id", models.TextField()),
                ("message", models.BinaryField()),
                ("seal", models.BinaryField(null=True)),
                ("order_key", models.CharField(max_length=32, null=True)),
                ("staged_at", models.FloatField()),
                ("leased_until", models.FloatField()),
                ("reason", models.TextField(default="")),
                ("retry_at", models.FloatField(default=0)),
            ],
            options={
                "db_table": "actorq_staged_job",
                "default_permissions": (),
                "indexes": [models.Index(fields=["order_key"], name="actorq_staged_job_order_key")],
            },
        ),
    )

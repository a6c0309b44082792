"""The table in which `enqueue_on_commit` stages jobs."""

from django.db import models


class StagedJob(models.Model):
    """A job that the broker has not confirmed yet. Times are seconds since 1970."""

    namespace = models.CharField(max_length=64)
    job_id = models.TextField()
    message = models.BinaryField()
    # On the last step of a workflow: the encoded message that says how many steps it has.
    seal = models.BinaryField(null=True)
    # A digest of the job's order key, if it has one.
    order_key = models.CharField(max_length=32, null=True)
    staged_at = models.FloatField()
    # Until then some process is publishing this row and those after it.
    leased_until = models.FloatField()
    # For a row that cannot be sent: why, and when it is tried again.
    reason = models.TextField(default="")
    retry_at = models.FloatField(default=0)

    class Meta:
        db_table = "actorq_staged_job"
        default_permissions = ()
        indexes = (models.Index(fields=["order_key"], name="actorq_staged_job_order_key"),)

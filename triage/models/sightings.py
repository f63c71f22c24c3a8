from django.db import models

from triage.models.base import Row


class Sighting(Row):
    """Finds a `list.view` entry by a patient or scan that its details name."""

    # No constraint, which would take a lock on the entry that linking it has to wait for.
    entry = models.ForeignKey(
        "AuditEntry", models.DO_NOTHING, related_name="sightings", db_constraint=False
    )
    patient_ref = models.BigIntegerField(db_index=True)
    scan_ref = models.BigIntegerField(null=True, db_index=True)

from django.db import models

from triage.models.base import Row


class Sighting(Row):
    """One patient or scan that a `list.view` audit entry names: an index for audit search."""

    # A foreign key constraint would lock the entry, and delay linking it into the hash chain.
    entry = models.ForeignKey(
        "AuditEntry", models.DO_NOTHING, related_name="sightings", db_constraint=False
    )
    patient_ref = models.BigIntegerField(db_index=True)
    scan_ref = models.BigIntegerField(null=True, db_index=True)

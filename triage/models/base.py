from typing import Any

from django.db import models
from django.utils import timezone

from scoring.assessment import Band

BAND_CHOICES = [(band.value, band.value.capitalize()) for band in Band]


class Row(models.Model):
    class Meta:
        abstract = True

    def __str__(self) -> str:
        """Safe to log: it says nothing of a patient."""
        return f"{self._meta.verbose_name} {self.pk}"


class Record(Row):
    """A row that is added and never edited."""

    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        abstract = True

    def save(self, **options: Any) -> None:
        if not self._state.adding:
            raise TypeError(f"{self} cannot be edited: add another.")
        super().save(**options)

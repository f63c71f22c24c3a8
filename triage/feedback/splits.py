"""Permanent assignment of patients to the training, calibration or test split.

Identities get corrected, so a scan inherits every split that was ever given to its patient, its
patient's id or identical pixels.
"""

import random
from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from triage.models import Assignment, Split

SHARES = {Split.TRAINING: 0.6, Split.CALIBRATION: 0.2, Split.TEST: 0.2}

IdentityKey = tuple[str, int | str]


class Case(NamedTuple):
    """A scan with a final decision."""

    scan: int
    patient: int
    identifier: str
    pixels: str
    abnormal: bool
    chance: float

    @property
    def person(self) -> int | str:
        """Patients held under one id may be one person. Those with no id are each their own."""
        return self.identifier or self.patient

    @property
    def keys(self) -> list[IdentityKey]:
        return _identity_keys(self.patient, self.identifier, self.pixels)


class Splits:
    """A site's assignments so far."""

    def __init__(self, site_id: int) -> None:
        self.site_id = site_id
        self.assigned: dict[int, Split] = {}
        self._by_key: dict[IdentityKey, set[Split]] = defaultdict(set)
        rows = Assignment.objects.filter(site=site_id).values_list(
            "scan",
            "split",
            "patient_ref",
            "scan__patient",
            "scan__patient__identifier",
            "scan__pixels_checksum",
        )
        for scan, split, first_patient, patient, identifier, pixels in rows:
            keys = [("patient", first_patient), *_identity_keys(patient, identifier, pixels)]
            self._bind(scan, keys, Split(split))

    def binding(self, case: Case) -> set[Split]:
        """More than one once a correction has joined patients of different splits."""
        return {split for key in case.keys for split in self._by_key.get(key, ())}

    def of(self, case: Case) -> Split | None:
        """None for a patient in several splits, who is used for neither training nor testing."""
        binding = self.binding(case)
        return binding.pop() if len(binding) == 1 else None

    def _bind(self, scan: int, keys: list[IdentityKey], split: Split) -> None:
        self.assigned[scan] = split
        for key in keys:
            self._by_key[key].add(split)

    def deal(self, cases: Iterable[Case]) -> list[Assignment]:
        """Assign new patients at random, stratified by disease. Returns unsaved rows."""
        by_person: dict[int | str, list[Case]] = defaultdict(list)
        for case in cases:
            by_person[case.person].append(case)
        people = list(by_person.values())
        random.Random(len(self.assigned)).shuffle(people)
        people.sort(key=lambda own: not any(map(self.binding, own)))
        counts: Counter[tuple[bool, Split]] = Counter()
        added = []
        for own in people:
            abnormal = any(case.abnormal for case in own)
            bound = {split for case in own for split in self.binding(case)} or set(Split)
            _, split = min(((counts[abnormal, one] + 0.5) / SHARES[one], one) for one in bound)
            counts[abnormal, split] += 1
            for case in own:
                if case.scan not in self.assigned:
                    self._bind(case.scan, case.keys, split)
                    added.append(
                        Assignment(
                            scan_id=case.scan,
                            site_id=self.site_id,
                            patient_ref=case.patient,
                            split=split,
                        )
                    )
        return added


def assign(site_id: int, cases: Iterable[Case]) -> Splits:
    """Needs no lock, since a site has one learning run at a time."""
    splits = Splits(site_id)
    Assignment.objects.bulk_create(splits.deal(cases))
    return splits


def _identity_keys(patient: int, identifier: str, pixels: str) -> list[IdentityKey]:
    keys: list[IdentityKey] = [("patient", patient), ("id", identifier), ("pixels", pixels)]
    return [key for key in keys if key[1]]

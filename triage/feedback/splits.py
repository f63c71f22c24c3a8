"""Each patient belongs for good to training, calibration or test.

Identities get corrected, so a scan is bound by every split that its patient, its patient's id or
its very pixels have ever been given.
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
    def ties(self) -> list[IdentityKey]:
        return _identity_keys(self.patient, self.identifier, self.pixels)


class Splits:
    """A site's assignments so far."""

    def __init__(self, site_id: int) -> None:
        self.site_id = site_id
        self.assigned: dict[int, Split] = {}
        self._by_tie: dict[IdentityKey, set[Split]] = defaultdict(set)
        rows = Assignment.objects.filter(site=site_id).values_list(
            "scan",
            "split",
            "patient_ref",
            "scan__patient",
            "scan__patient__identifier",
            "scan__pixels_checksum",
        )
        for scan, split, first_patient, patient, identifier, pixels in rows:
            ties = [("patient", first_patient), *_identity_keys(patient, identifier, pixels)]
            self._bind(scan, ties, Split(split))

    def binding(self, case: Case) -> set[Split]:
        """More than one once a correction has joined patients of different splits."""
        return {split for tie in case.ties for split in self._by_tie.get(tie, ())}

    def of(self, case: Case) -> Split | None:
        """None for a patient who straddles splits, and so can neither teach nor judge."""
        binding = self.binding(case)
        return binding.pop() if len(binding) == 1 else None

    def _bind(self, scan: int, ties: list[IdentityKey], split: Split) -> None:
        self.assigned[scan] = split
        for tie in ties:
            self._by_tie[tie].add(split)

    def deal(self, cases: Iterable[Case]) -> list[Assignment]:
        """New patients are shuffled, then dealt so that each split has its share of the sick."""
        by_person: dict[int | str, list[Case]] = defaultdict(list)
        for case in cases:
            by_person[case.person].append(case)
        people = list(by_person.values())
        random.Random(len(self.assigned)).shuffle(people)
        people.sort(key=lambda own: not any(map(self.binding, own)))
        dealt: Counter[tuple[bool, Split]] = Counter()
        added = []
        for own in people:
            sick = any(case.abnormal for case in own)
            bound = {split for case in own for split in self.binding(case)} or set(Split)
            _, split = min(((dealt[sick, one] + 0.5) / SHARES[one], one) for one in bound)
            dealt[sick, split] += 1
            for case in own:
                if case.scan not in self.assigned:
                    self._bind(case.scan, case.ties, split)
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
    """Only a site's one learning run calls this."""
    splits = Splits(site_id)
    Assignment.objects.bulk_create(splits.deal(cases))
    return splits


def _identity_keys(patient: int, identifier: str, pixels: str) -> list[IdentityKey]:
    ties: list[IdentityKey] = [("patient", patient), ("id", identifier), ("pixels", pixels)]
    return [tie for tie in ties if tie[1]]

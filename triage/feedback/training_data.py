"""Choosing a learning run's training, calibration and test scans."""

from dataclasses import dataclass

from django.db.models import Q

from scoring.assessment import Band
from scoring.errors import InputError
from triage.feedback import reviewed_cases, splits
from triage.feedback.model_comparison import LEAST_TEST_PATIENTS
from triage.feedback.splits import Case
from triage.models import Scan, SecondReading, Site, Split

NEWEST_SCANS = 5000
MOST_FITTED = 500
"""Of each class, which bounds a run's memory."""


@dataclass(frozen=True)
class TrainingData:
    healthy: list[Case]
    confirmed: list[Case]
    held_out: list[Case]
    """Healthy eyes of calibration patients."""
    calibration: list[Case]
    test: list[Case]

    def counts(self) -> dict[str, int]:
        return {name: len(cases) for name, cases in vars(self).items()}


def gather(site: Site) -> TrainingData:
    gradable = Scan.objects.filter(reviewed_cases.FINAL, site=site, score__isnull=False).exclude(
        band=Band.UNGRADABLE
    )
    cases = reviewed_cases.cases_of(gradable.order_by("-pk")[:NEWEST_SCANS])
    since = Q(pk__gte=cases[-1].scan if cases else 0)
    # A flag that only one reader rejected may be real disease, so must not train as normal.
    rejected_once = gradable.filter(since, second_reading=SecondReading.WANTED)
    unconfirmed = set(rejected_once.values_list("pk", flat=True))
    unbiased = {
        pk
        for stream in site.streams.all()
        for pk in reviewed_cases.read_in_full(stream).filter(since).values_list("pk", flat=True)
    }
    assigned = splits.assign(site.pk, cases)
    training, calibration, test = (
        [case for case in cases if assigned.of(case) is split]
        for split in (Split.TRAINING, Split.CALIBRATION, Split.TEST)
    )

    def healthy(among: list[Case]) -> list[Case]:
        return [case for case in among if not case.abnormal and case.scan not in unconfirmed]

    data = TrainingData(
        healthy=healthy(training)[:MOST_FITTED],
        confirmed=[case for case in training if case.abnormal][:MOST_FITTED],
        held_out=healthy(calibration)[:MOST_FITTED],
        calibration=[case for case in calibration if case.scan in unbiased],
        test=[case for case in test if case.scan in unbiased],
    )
    _require_test_patients(data.test, behind_backlog=len(test) - len(data.test))
    return data


def _require_test_patients(test: list[Case], behind_backlog: int) -> None:
    abnormal, normal = (
        len({case.person for case in test if case.abnormal is side}) for side in (True, False)
    )
    if min(abnormal, normal) >= LEAST_TEST_PATIENTS:
        return
    backlog = f" {behind_backlog:,} more will count once the older scans that wait are read."
    raise InputError(
        f"Too few decisions to judge a new model. It takes {LEAST_TEST_PATIENTS} test patients "
        f"with an abnormal eye and {LEAST_TEST_PATIENTS} with a normal one, and there are "
        f"{abnormal} and {normal}. One patient in five is a test patient."
        + (backlog if behind_backlog else "")
    )

"""The decisions that statistics may use.

The worklist is read from the top, so while there is a backlog the scans already read are biased
towards high scores, and weighting cannot correct that. Statistics therefore use only scans that
arrived before a stream's oldest unread one. For those, the recorded chance of being read is exact.
"""

from collections.abc import Sequence
from datetime import date

from django.db.models import F, Q, QuerySet

from scoring.assessment import Band
from scoring.thresholds import Reviews
from triage.core import paging
from triage.feedback.splits import Case, Splits
from triage.models import IN_USE, Decision, Scan, ScoringModel, Split, Stream, Tier
from triage.models.identifiers import is_placeholder

MOST_REVIEWS = 100_000
FINAL = IN_USE & Q(is_open=False, review__decision__in=[Decision.ABNORMAL, Decision.NORMAL])
CASE_FIELDS = (
    "pk",
    "patient",
    "patient__identifier",
    "pixels_checksum",
    "review__decision",
    "review__read_probability",
)


def oldest_unread(stream: Stream) -> int | None:
    """Ignores ungradable scans, which no statistic uses. An unscored scan may join any stream."""
    unread = Scan.objects.filter(is_open=True, closed_unread_at=None)
    graded = unread.exclude(band=Band.UNGRADABLE).exclude(tier=Tier.DISPUTED)
    own = paging.filter_using_index(graded, "stream", stream.pk, "pk")
    unscored = unread.filter(site=stream.site_id, tier=Tier.UNSCORED).order_by("rank", "pk")
    firsts = (pk for one in (own, unscored) for pk in one.values_list("pk", flat=True)[:1])
    return min(firsts, default=None)


def read_in_full(stream: Stream) -> QuerySet[Scan]:
    """Scans with a final decision that arrived before the oldest unread one.

    Scans closed unread are left out even if read later, since the sample already represents them.
    """
    scans, oldest = stream.scans.filter(FINAL, closed_unread_at=None), oldest_unread(stream)
    return scans.filter(pk__lt=oldest) if oldest else scans


def scored(stream: Stream, model: ScoringModel) -> QuerySet[Scan]:
    """Those that the model graded on arrival. Rescored scans are a biased sample: the backlog."""
    return read_in_full(stream).filter(
        scores__model=model, scores__reason="", scores__is_catch_up=False
    )


def for_thresholds(
    stream: Stream, model: ScoringModel, since: date | None = None
) -> tuple[list[Case], list[float]]:
    """The newest cases and their scores, without test patients or the model's training ones."""
    excluded = {Split.TEST, Split.TRAINING} if model.runs.exists() else {Split.TEST}
    splits = Splits(stream.site_id)
    newest = scored(stream, model).annotate(value=F("scores__value")).order_by("-pk")
    newest = newest.filter(received_at__date__gte=since) if since else newest
    cases, scores = [], []
    for row in newest.values_list(*CASE_FIELDS, "value")[:MOST_REVIEWS]:
        case = case_of(*row[:-1])
        if not (splits.assigned and splits.binding(case) & excluded):
            cases.append(case)
            scores.append(row[-1])
    return cases, scores


def cases_of(scans: QuerySet[Scan]) -> list[Case]:
    return [case_of(*row) for row in scans.values_list(*CASE_FIELDS)]


def reviews_of(cases: Sequence[Case], scores: Sequence[float]) -> Reviews:
    return Reviews.of(
        (case.person for case in cases),
        scores,
        [case.abnormal for case in cases],
        [case.chance for case in cases],
    )


def case_of(scan: int, patient: int, name: str, pixels: str, decision: str, chance: float) -> Case:
    name = "" if is_placeholder(name) else name
    return Case(scan, patient, name, pixels, decision == Decision.ABNORMAL, chance)

"""The programme audit report. Its counts are the dashboard's: `programme.figures`."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from datetime import timedelta
from math import ceil

from django.db.models import Count
from django.utils import timezone

from scoring.thresholds.figures import Estimate
from triage.audit import Actor, hash_chain
from triage.core.text import duration
from triage.feedback import reviewed_cases
from triage.inference import registry
from triage.models import Action, Scan, Threshold
from triage.reports import audit_trail, in_force, performance, programme
from triage.reports import typesetting as page
from triage.reports.download import Download
from triage.reports.period import Period
from triage.reports.programme import Agreement, Figures, Spread

MOST_COLUMNS = 62
NONE = "No data"
STATE_COLOURS = {"read": page.BLUE, "closed_unread": page.GREY, "open": page.AMBER}
Blocks = Iterator[page.Block | None]


def for_period(actor: Actor, period: Period) -> Download:
    figures, site = programme.figures(period.site, period.since, period.until), period.site
    period = replace(period, since=figures.since, until=figures.until)
    period.record(actor, Action.REPORT_EXPORT)
    head, days = hash_chain.head(), f"{page.day(figures.since)} to {page.day(figures.until)}"
    about = {
        "Site": site.name,
        "Scans received": f"{days}, in {figures.time_zone}",
        "Made": page.moment(timezone.now(), site.zone),
        "Made by": actor.name,
        "Audit fingerprint": str(head),
    }
    blocks = [
        page.facts(about),
        *_volumes(period, figures),
        *_turnaround(figures),
        *_accuracy(period, figures),
        *_agreement(figures.between_readers),
        *_models(period),
        *_trail(period, head),
    ]
    content = page.pdf("Programme audit report", days, blocks)
    return Download(f"programme-{figures.since}-{figures.until}.pdf", [content])


def _volumes(period: Period, figures: Figures) -> Blocks:
    unscored = period.received(Scan.objects.filter(stream=None)).count()
    yield page.heading("Volumes")
    yield page.facts(
        {
            "Received and scored": figures.received,
            "Not scored, so in no figure": unscored,
            "Read": figures.states["read"],
            "Closed unread": figures.states["closed_unread"],
            "Still open": figures.states["open"],
        }
    )
    yield _arrivals(figures)
    outcomes = {programme.OUTCOMES[name]: count for name, count in figures.outcomes.items()}
    yield page.beside(
        page.bars("Band on arrival", _named(figures.bands)),
        page.bars("Final decision", _named(figures.decisions)),
        page.bars("Outcome", outcomes),
    )


def _arrivals(figures: Figures) -> page.Block | None:
    if not figures.days:
        return None
    first = figures.days[0].date
    span = (figures.days[-1].date - first).days + 1
    width = ceil(span / MOST_COLUMNS)
    labels = [page.day(first + timedelta(start)) for start in range(0, span, width)]
    series = []
    for state, colour in STATE_COLOURS.items():
        counts = [0] * len(labels)
        for day in figures.days:
            counts[(day.date - first).days // width] += getattr(day, state)
        series.append((_name(state), colour, counts))
    return page.stacks(labels, series, "day" if width == 1 else f"{width} days")


def _turnaround(figures: Figures) -> Blocks:
    hours = figures.turnaround_hours
    yield page.heading("Turnaround")
    summary = {
        "To the final decision": _spread(hours, timedelta(hours=1)),
        "Reading time": _spread(figures.reading_seconds, timedelta(seconds=1)),
        "First read in time": figures.first_readings["in_time"],
        "First read late": figures.first_readings["late"],
    }
    chart = page.bars("Hours to the final decision", hours.binned(programme.HOURS))
    yield page.beside(page.facts(summary), chart)


def _accuracy(period: Period, figures: Figures) -> Blocks:
    flags = figures.with_model.counts["flagged"]
    yield page.heading("Flags and misses")
    chart = page.bars("Flags", {"Confirmed": flags["abnormal"], "Rejected": flags["normal"]})
    misses = {
        "Low scans read as a sample": sum(figures.sample.values()),
        "Misses found by sampling": figures.sample["abnormal"],
        "Misses found on reopening": figures.reopened["abnormal"],
    }
    yield page.beside(chart, page.facts(misses))
    yield _matrix("Model's band, by final decision", figures.with_model)
    measured = (performance.measure(period, one) for one in period.site.streams.order_by("pk"))
    yield page.table(
        ["Device", "Eyes", "PPV of flags", "Sensitivity of flags", "With borderline"],
        (
            [
                one.stream.title[:100],
                one.eyes,
                *map(_estimate, (one.ppv, one.sensitivity, one.sensitivity_above_low)),
            ]
            for one in measured
        ),
    )
    yield page.note(
        "Estimates have 95% intervals, allow for several scans of one patient, and weight each eye "
        "by 1 over its chance of being read. They stop at a device's oldest unread scan, since the "
        f"worklist is read from the top, and take at most the newest "
        f"{reviewed_cases.MOST_REVIEWS:,} eyes. The readers' decisions are the truth here: "
        "disease that they missed is not counted."
    )


def _agreement(readers: Agreement) -> Blocks:
    kappa = NONE if readers.kappa is None else f"{readers.kappa:.2f}"
    yield page.heading("Agreement between readers")
    yield page.facts({"Eyes read twice": readers.eyes, "Cohen's kappa": kappa})
    yield _matrix("First reader, by second reader", readers)


def _models(period: Period) -> Blocks:
    site, zone = period.site, period.site.zone
    yield page.heading("Models and thresholds in force")
    yield page.table(
        ["Model", "Digest", "From"],
        (
            [one.model.name, one.model.digest[:16], page.moment(one.created_at, zone)]
            for one in in_force.activations(period)
        ),
        left=3,
    )
    scans = period.received(Scan.objects.filter(stream__in=list(site.streams.all())))
    used = dict(scans.values_list("threshold").annotate(Count("pk")))
    model = registry.chosen_model(site.pk)
    present = {registry.threshold_for(one, model).pk for one in site.streams.all()} if model else ()
    listed = [*used, *in_force.threshold_ids(period)]
    thresholds = Threshold.objects.filter(pk__in=listed).select_related("model")
    yield page.table(
        ["Threshold", "Model", "Set", "Now", "Flagged", "Borderline", "Scans"],
        (
            [
                f"{one.pk}: {one.get_kind_display().lower()}, {_scope(one)}",
                one.model.digest[:16],
                page.day(one.created_at.astimezone(zone)),
                "In force" if one.pk in present else "",
                f"{one.flagged:.3f}",
                f"{one.borderline:.3f}",
                used.get(one.pk, 0),
            ]
            for one in thresholds.order_by("pk")
        ),
        left=4,
    )


def _trail(period: Period, head: hash_chain.Head) -> Blocks:
    entries = audit_trail.entries_in(period).filter(position__lte=head.position)
    counts = list(entries.values_list("action").annotate(Count("pk")).order_by("action"))
    third = ceil(len(counts) / 3)
    yield page.heading("Audit trail")
    yield page.note(
        f"The audit CSV for this site and these days has these entries up to position "
        f"{head.position}. They are counted on the day of the action, while the figures above "
        "follow each scan from the day of its arrival. To show that the trail has not been changed "
        "or cut since, give the fingerprint to “oct-triage verify --head”."
    )
    parts = (counts[start * third : (start + 1) * third] for start in range(3))
    yield page.beside(*(page.table(["Action", "Entries"], part) for part in parts))


def _matrix(title: str, agreement: Agreement) -> page.Block | None:
    columns = [title, *map(_name, next(iter(agreement.counts.values())))]
    rows = [[_name(name), *row.values()] for name, row in agreement.counts.items()]
    return page.table(columns, rows) if agreement.eyes else None


def _scope(threshold: Threshold) -> str:
    if threshold.site_id is None:
        return "the model's own"
    return "all devices" if threshold.device is None else threshold.device[:100] or "no device"


def _spread(spread: Spread, unit: timedelta) -> str:
    if spread.median is None or spread.p90 is None:
        return NONE
    return f"Median {duration(spread.median * unit)}, 90% within {duration(spread.p90 * unit)}"


def _estimate(one: Estimate | None) -> str:
    return f"{one.value:.3f} ({one.low:.3f} to {one.high:.3f})" if one else NONE


def _named(counts: Mapping[str, int]) -> dict[str, int]:
    return {_name(key): count for key, count in counts.items()}


def _name(key: str) -> str:
    return key.replace("_", " ").capitalize()

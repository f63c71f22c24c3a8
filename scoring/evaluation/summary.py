"""The results as one JSON object, from which the report is drawn."""

from dataclasses import asdict

from scoring import metrics
from scoring.assessment import Band
from scoring.evaluation.collect import Collection, Scored
from scoring.evaluation.examiner import examiner_results
from scoring.evaluation.lesions import lesion_results
from scoring.evaluation.separation import Json, Point, separation

FORMAT_VERSION = 1
PROFILE_POINTS = 49


def summarise(collection: Collection) -> Json:
    scans, manifest = collection.scans, collection.scorer.manifest
    labels = sorted({scan.label for scan in scans} | {label for label, _ in collection.refused})
    by_label = {label: [scan for scan in scans if scan.label == label] for label in labels}
    normal = _points([scan for scan in scans if scan.normal])
    return {
        "format_version": FORMAT_VERSION,
        "model": {
            "name": manifest.name,
            "digest": manifest.digest,
            "bscan_thresholds": asdict(manifest.bscan_thresholds),
            "volume_thresholds": asdict(manifest.volume_thresholds),
            "map_scale": manifest.map_scale,
        },
        "total": _counts(scans, len(collection.refused)),
        "classes": {
            label: _counts(members, sum(label == each for each, _ in collection.refused))
            for label, members in by_label.items()
        },
        "overall": separation(_points([scan for scan in scans if not scan.normal]), normal),
        "diseases": {
            label: separation(_points(members), normal)
            for label, members in by_label.items()
            if members and not members[0].normal
        },
        "profiles": {
            label: profile for label, members in by_label.items() if (profile := _profile(members))
        },
        "lesions": lesion_results(scans, manifest) if collection.masks else None,
        "examiner": examiner_results(scans),
        "worst": {
            "lowest_diseased": [each.scan.name for each in collection.lowest_diseased],
            "highest_normal": [each.scan.name for each in collection.highest_normal],
        },
        "refused": [{"class": label, **asdict(refusal)} for label, refusal in collection.refused],
        "refused_masks": [asdict(refusal) for refusal in collection.refused_masks],
        "scans": [_scan(scan) for scan in scans],
    }


def _points(scans: list[Scored]) -> list[Point]:
    return [Point(scan.assessment.score, scan.patient) for scan in scans]


def _counts(scans: list[Scored], refused: int) -> Json:
    bands = {band.value: sum(scan.assessment.band == band for scan in scans) for band in Band}
    return {
        "scans": len(scans),
        "volumes": sum(len(scan.assessment.slice_scores) > 1 for scan in scans),
        "patients": len({scan.patient for scan in scans}),
        "bands": bands,
        "bands_by_score": {
            band.value: sum(scan.band_by_score == band for scan in scans) for band in Band
        },
        "gated": bands[Band.UNGRADABLE] / len(scans) if scans else None,
        "refused": refused,
    }


def _profile(scans: list[Scored]) -> list[float] | None:
    profiles = [each for scan in scans if len(each := scan.assessment.slice_scores) > 1]
    return metrics.mean_profile(profiles, PROFILE_POINTS).tolist() if profiles else None


def _scan(scan: Scored) -> Json:
    assessment = scan.assessment
    return {
        "name": scan.name,
        "class": scan.label,
        "patient": scan.patient,
        "score": assessment.score,
        "slice_scores": assessment.slice_scores,
        "burden": assessment.burden,
        "band": assessment.band.value,
        "band_by_score": scan.band_by_score.value,
        "reason": assessment.reason,
        "lesion_area": sum(scan.lesion_areas) if scan.lesion_areas else None,
        **scan.examined,
    }

from dataclasses import replace
from functools import cache

import numpy as np

from scoring.examination import Evidence
from scoring.examiner.heads import Graded, Heads, refit
from scoring.findings import Finding
from scoring.phantom import Finding as Drawn
from tests.scoring.eyes import starter, worst_bscan

HEADS = Heads.shipped()


@cache
def examined(seed, finding=None):
    return starter().examine(worst_bscan(seed, finding))


def test_stored_evidence_and_heads_give_the_same_opinion():
    found = examined(0, Drawn.CYSTS)
    again = Heads.from_bytes(HEADS.to_bytes()).applied_to(found)
    assert (again.findings, again.urgency) == (found.findings, found.urgency)


def test_readers_teach_a_head_and_leave_the_others():
    graded = [Graded(examined(0, Drawn.DRUSEN).evidence, [Finding.ATROPHY], urgent=True)] * 20
    graded += [Graded(examined(0).evidence, absent=list(Finding), urgent=False)] * 20
    taught = refit(HEADS, graded)
    before = examined(3, Drawn.DRUSEN)
    after = taught.applied_to(before)
    assert (Finding.ATROPHY in before.suspected, before.urgent) == (False, False)
    assert (Finding.ATROPHY in after.suspected, after.urgent) == (True, True)
    assert after.findings[Finding.MACULAR_HOLE] == before.findings[Finding.MACULAR_HOLE]
    assert taught.applied_to(examined(3)).suspected == ()


def stack(*examinations, gap_mm=0.25):
    return Evidence(np.concatenate([one.evidence.features for one in examinations]), gap_mm)


def test_a_mark_says_which_slice_teaches():
    eye = stack(examined(0, Drawn.DRUSEN), examined(0, Drawn.CYSTS))
    healthy = Graded(examined(0).evidence, absent=[Finding.ATROPHY])
    for index in (0, 1):
        marked = Graded(eye, [Finding.ATROPHY], marks=[(index, Finding.ATROPHY)])
        opinion = refit(HEADS, [marked, healthy] * 20).opinion(eye)
        assert opinion.slice_findings[:, list(Finding).index(Finding.ATROPHY)].argmax() == index


def test_a_lone_finding_counts_for_less_only_in_a_dense_scan():
    healthy, wet = examined(0), examined(0, Drawn.CYSTS)
    lone = stack(healthy, wet, healthy)
    sparse, dense = HEADS.opinion(lone), HEADS.opinion(replace(lone, gap_mm=0.05))
    assert 0.5 < dense.urgency < sparse.urgency
    assert HEADS.opinion(stack(healthy, wet, wet, gap_mm=0.05)).urgency == sparse.urgency

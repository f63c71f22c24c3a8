"""Whatever happens to a scan, in whatever order, it reaches the people who must see it."""

import ast
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from django.db import transaction
from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

import triage
from tests.support.factories import MANIFEST, give_score, make_examination, make_scan, make_user
from tests.support.feedback import OTHER, decide, use_model
from tests.support.programme import configure, prove, start_closing
from triage.audit import COMMAND_LINE
from triage.errors import Conflict
from triage.feedback import auto_close_approval, model_activation, thresholds
from triage.grading import failsafe, reviews
from triage.inference import registry
from triage.intake import withdrawals
from triage.models import Need, Scan, Tier
from triage.patients import corrections
from triage.worklist import backfill, ordering, policy, reservations, scoring, transitions

NEEDS = {
    ("abnormal", "urgent_referral"): Need.URGENT_REFERRAL,
    ("abnormal", "routine_referral"): Need.ROUTINE_REFERRAL,
    ("ungradable", ""): Need.REPEAT_SCAN,
    ("normal", ""): None,
}
WORDS = st.sampled_from([("normal", ""), *NEEDS])
RESULTS = st.sampled_from([(1, "", None), (1, "", "NOT_FLATTENED"), (1, "Dark.", None)]) | (
    st.sampled_from([(5, "", None), (9, "", None), (9, "Dark.", None)])
)
FOUND = st.sampled_from(
    [{}, {"urgency": 0.9}, {"suspected": ["drusen"]}, {"shows_centre": False}, None]
)
"""None is no examination: it came before there were any, or it failed."""
PEOPLE = ("reader", "colleague", "senior", "admin")


@dataclass
class Story:
    """What has happened to the eye, kept apart from what the product stores."""

    words: dict = field(default_factory=dict)
    """By stage: the reader, and their last decision and outcome."""
    is_withdrawn: bool = False
    is_superseded: bool = False
    is_read_twice: bool = False
    is_examined_too_late: bool = False
    """After a reader closed it, so its band need not follow."""
    done: set = field(default_factory=set)

    @property
    def counted(self):
        last = self.words.get("arbitration")
        return [word for _, word in ([last] if last else self.words.values())]

    @property
    def is_disputed(self):
        return len({decision for decision, _ in self.counted}) > 1

    @property
    def owed(self):
        gravest = min(filter(None, map(NEEDS.get, self.counted)), default=None)
        return {gravest} - {None} - self.done


class OneEye(RuleBasedStateMachine):
    """A refused step raises `Conflict`, and must leave everything true."""

    def __init__(self, site, stream, people):
        super().__init__()
        self.site, self.stream, self.people = site, stream, people
        self.savepoint = transaction.savepoint()
        self.story, self.scan, self.seen = Story(), make_scan(site, examination_state="due"), None

    def teardown(self):
        transaction.savepoint_rollback(self.savepoint)

    def in_use(self):
        return not (self.story.is_withdrawn or self.story.is_superseded)

    @initialize(double=st.booleans(), closes=st.booleans(), words=st.lists(WORDS, max_size=2))
    def begin(self, double, closes, words):
        """Start part of the way along, so that short runs reach the rare states."""
        configure(self.site, double_reading=double)
        if not closes:
            auto_close_approval.stop(COMMAND_LINE, self.site)
        for who, word in zip(PEOPLE, words, strict=False):
            self.scan.refresh_from_db()
            self.read(who, word)

    @rule(result=RESULTS, found=FOUND)
    def score(self, result, found):
        model, (value, reason, fault) = registry.active_model(self.site.pk), result
        if stored := self.scan.scores.filter(model=model).first():
            scoring.place(self.site.pk, [stored])
        else:
            manifest = MANIFEST if model.digest == MANIFEST.digest else OTHER
            value *= manifest.volume_thresholds.flagged / 8
            give_score(self.scan, value, reason=reason, fault=fault, manifest=manifest, found=found)

    @precondition(lambda self: self.scan.examination_state == "due")
    @rule(found=FOUND)
    def examine_late(self, found):
        before = self.scan
        backfill.record(before.pk, None if found is None else make_examination(before, **found))
        if before.review_id and not before.is_open:
            after = Scan.objects.get(pk=before.pk)
            assert (after.band, after.review, after.is_open) == (before.band, before.review, False)
            self.story.is_examined_too_late = bool(before.score_id)

    @precondition(in_use)
    @rule()
    def fail(self):
        scoring.fail(self.scan, "no memory")

    @rule(who=st.sampled_from(PEOPLE), word=WORDS, overrule=st.sampled_from([False, False, True]))
    def read(self, who, word, overrule=False):
        """Decide, amend, read again, arbitrate or overrule: whichever is open to this person."""
        with suppress(Conflict):
            review = reviews.decide(
                self.people[who],
                COMMAND_LINE,
                self.scan.pk,
                decision=word[0],
                outcome=word[1],
                note="Why",
                overrule=overrule,
                version=self.scan.version,
            )
            assert self.in_use()
            self.story.words[review.stage] = (who, word)
            if policy.of(self.site.pk).double_reading and word[0] != "normal":
                self.story.is_read_twice = True

    @rule()
    def correct(self):
        change = {
            "eye": "L" if self.scan.eye == "R" else "R",
            "patient_id": f"P{self.scan.version}",
        }
        with suppress(Conflict):
            corrections.correct(
                self.people["admin"], COMMAND_LINE, self.scan.pk, reason="Why", **change
            )

    @rule()
    def withdraw_or_restore(self):
        step = withdrawals.reinstate if self.story.is_withdrawn else withdrawals.withdraw
        with suppress(Conflict):
            step(self.people["admin"], COMMAND_LINE, self.scan.pk, reason="Why")
            self.story.is_withdrawn ^= True
            if self.in_use() and not policy.of(self.site.pk).double_reading:
                self.story.is_read_twice = False

    @precondition(lambda self: self.in_use() and len(self.story.words) > 1 and self.scan.score_id)
    @rule()
    def supersede(self):
        transitions.superseded(self.scan, make_scan(self.site, is_open=False))
        self.story.is_superseded = True

    @rule(name=st.sampled_from(["double_reading", "hide_model"]))
    def switch(self, name):
        workflow = configure(self.site, **{name: not getattr(policy.of(self.site.pk), name)})
        if self.in_use() and not workflow.double_reading:
            self.story.is_read_twice = False

    @rule(flagged=st.sampled_from([0.5, 4, 2000]))
    def change_threshold(self, flagged):
        proposal = self.stream.proposals.create(
            present=registry.threshold_in_force(self.stream),
            flagged=flagged,
            borderline=flagged / 2,
            **dict.fromkeys(("target_ppv", "target_sensitivity"), 0.9),
            **dict.fromkeys(("reviews", "abnormal", "patients", "last_scan_ref"), 0),
            report={},
        )
        thresholds.activate(COMMAND_LINE, self.stream, proposal.pk)

    @rule()
    def change_model(self):
        is_first = registry.active_model(self.site.pk).digest == MANIFEST.digest
        model_activation.activate(COMMAND_LINE, self.site, (OTHER if is_first else MANIFEST).digest)

    @precondition(lambda self: self.scan.closed_unread_at)
    @rule(is_named=st.booleans())
    def reopen(self, is_named):
        with suppress(Conflict):
            auto_close_approval.reopen(
                COMMAND_LINE, self.site, [self.scan.pk] if is_named else None
            )

    @precondition(lambda self: self.story.owed)
    @rule()
    def follow_up(self):
        owed = self.scan.follow_ups.get(acted_at=None)
        failsafe.act(self.people[self.story.words["first"][0]], COMMAND_LINE, [owed.pk])
        self.story.done.add(owed.need)

    @invariant()
    def holds(self):
        self.scan = Scan.objects.select_related("score", "threshold", "review").get(pk=self.scan.pk)
        self.check_version()
        self.check_failsafe()
        if self.in_use():
            self.check_band()
            self.check_readers()
        else:
            assert not self.scan.is_open
            assert not self.scan.second_reading

    def check_version(self):
        scan = self.scan
        shown = (scan.band, scan.score_id, scan.review_id, scan.is_open, scan.eye, scan.patient_id)
        if self.seen and self.seen[0] != shown:
            assert scan.version > self.seen[1]
        self.seen = (shown, scan.version)

    def check_failsafe(self):
        first = self.story.words.get("first", ["admin"])[0]
        visits, _ = failsafe.visits(self.people[first], COMMAND_LINE)
        assert {one.need for visit in visits for one in visit.outstanding} == self.story.owed

    def check_band(self):
        scan, score = self.scan, self.scan.score
        if score is None:
            assert scan.band == ("ungradable" if scan.failure else "")
            return
        concerns = scan.examination.concerns if scan.examination else []
        band = scan.threshold.cutoffs.band(
            score.value, gradable=not score.reason, concerns=concerns
        )
        is_doubted = any(score.slice_faults) or scan.examination_state == "failed"
        if not self.story.is_examined_too_late:
            assert scan.band == ("borderline" if band == "low" and is_doubted else band)
            assert scan.is_urgent == ("urgent" in concerns)
        if scan.is_open and not scan.review_id:
            in_force = registry.threshold_in_force(self.stream)
            assert scan.threshold == in_force or scan.is_outdated or scan.failure

    def check_readers(self):
        scan, story = self.scan, self.story
        readers = {who for who, _ in story.words.values()}
        is_high = scan.is_urgent or (scan.score and scan.score.value >= scan.threshold.flagged)
        if not readers:
            assert scan.is_open or (scan.closed_unread_at and scan.band == "low")
            assert not is_high or scan.tier == (Tier.URGENT if scan.is_urgent else Tier.FLAGGED)
            wanted = set(PEOPLE) if scan.is_open else set()
        elif story.is_disputed:
            assert (scan.is_open, scan.tier) == (True, Tier.DISPUTED)
            assert scan.review.decision != "normal"
            wanted = {"senior", "admin"} - readers
        elif len(readers) > 1:
            assert not scan.is_open
            assert scan.review.decision == story.counted[0][0]
            wanted = set()
        else:
            assert scan.is_open or not story.is_read_twice
            assert not scan.is_open or scan.tier == Tier.SECOND
            assert not scan.is_open or policy.of(self.site.pk).double_reading
            is_rejected_flag = is_high and story.counted[0][0] == "normal"
            wanted = set(PEOPLE) - readers if scan.is_open or is_rejected_flag else set()
        # One reader and one senior, in turn, since handing out is the slow part.
        for who in PEOPLE[scan.version % 2 :: 2]:
            assert self.is_handed_to(self.people[who]) == (who in wanted), who

    def is_handed_to(self, user):
        hand = (
            reservations.reserve_next if self.scan.is_open else reservations.reserve_second_reading
        )
        handed = hand(user, COMMAND_LINE)
        reservations.release(user)
        return handed == self.scan


def test_an_eye_reaches_the_right_people_whatever_the_order(site, reader, colleague, admin):
    people = [reader, colleague, make_user("senior", "senior", site), admin]
    use_model(site, OTHER)
    stream = start_closing(reader, site)
    for scan in site.scans.all():
        scan.follow_ups.all().delete()
    run_state_machine_as_test(
        lambda: OneEye(site, stream, dict(zip(PEOPLE, people, strict=True))),
        settings=settings(
            max_examples=35,
            stateful_step_count=10,
            phases=[Phase.generate],
            suppress_health_check=list(HealthCheck),
        ),
    )


def test_a_scoring_failure_and_a_retry_leave_a_dispute_with_the_seniors(
    site, reader, colleague, admin
):
    configure(site, double_reading=True)
    scan = make_scan(site)
    decide(reader, scan, "abnormal")
    assert scoring.fail(scan, "no memory").tier == Tier.SECOND
    decide(colleague, scan, "normal")
    assert scoring.fail(scan, "no memory").tier == Tier.DISPUTED
    assert give_score(scan, 1).tier == Tier.DISPUTED
    assert ordering.counts(admin)["disputed"] == 1


def test_a_whole_scan_does_not_close_unread_if_its_part_was_read(site, reader):
    prove(reader, site)
    part = make_scan(site, 9)
    decide(reader, part, "abnormal")
    auto_close_approval.allow(COMMAND_LINE, site)
    middle, whole = make_scan(site), make_scan(site)
    transitions.superseded(part, middle)
    transitions.superseded(middle, whole)
    whole = give_score(whole, 1)
    assert (whole.band, whole.is_open, whole.read_probability) == ("low", True, 1)


def written_names(tree):
    """Attributes that are assigned, and fields that are given to `update`."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store):
            if ast.unparse(node.value) != "self":
                yield node.attr
        elif isinstance(node, ast.Call) and getattr(node.func, "attr", "") == "update":
            yield from (keyword.arg or "" for keyword in node.keywords)


def test_no_other_module_writes_a_scans_state():
    guarded = {name.removesuffix("_id") for name in (*transitions.STATE_FIELDS, "version")}
    root = Path(triage.__file__).parent.parent
    writers = {
        (str(path.relative_to(root)), name)
        for package in ("triage", "frontend")
        for path in (root / package).rglob("*.py")
        if path.parent.name != "migrations"
        for name in written_names(ast.parse(path.read_text()))
        if name.removesuffix("_id") in guarded
    }
    assert {one for one in writers if one[0] != "triage/worklist/transitions.py"} == set()
    assert len(writers) > 10

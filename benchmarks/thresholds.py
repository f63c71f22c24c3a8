"""Threshold simulations: python -m benchmarks.thresholds [coverage|sampling|speed]

The tests run the same simulations on fewer cohorts.
"""

import sys
import time
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, ndtri
from scipy.stats import binom

from scoring.thresholds import Reviews, Rule, calibrate, figures
from scoring.thresholds.rules import ReachesPpv, choose
from scoring.thresholds.sweep import sweep


@dataclass(frozen=True)
class Population:
    """Scores are normal with unit variance, and `separation` higher for abnormal scans."""

    patients: int
    prevalence: float
    correlation: float
    """Between one patient's scans, both in liability to disease and in the score's error."""
    separation: float = 2.5
    scans_each: int = 2
    low_chance: float = 1
    """The chance that a scan under `low_under` is read."""
    low_under: float = 1.5

    def draw(self, rng, *, weighted=True):
        def correlated():
            shared = rng.normal(size=(self.patients, 1)) * self.correlation**0.5
            own = rng.normal(size=(self.patients, self.scans_each)) * (1 - self.correlation) ** 0.5
            return (shared + own).ravel()

        abnormal = correlated() < ndtri(self.prevalence)
        score = correlated() + self.separation * abnormal
        chance = np.where(score < self.low_under, self.low_chance, 1)
        read = rng.random(len(score)) < chance
        patient = np.repeat(np.arange(self.patients), self.scans_each)[read].tolist()
        return Reviews.of(patient, score[read], abnormal[read], chance[read] if weighted else None)

    def sensitivity(self, threshold):
        return ndtr(self.separation - threshold)

    def ppv(self, threshold):
        caught = self.prevalence * self.sensitivity(threshold)
        return caught / (caught + (1 - self.prevalence) * ndtr(-threshold))


POPULATIONS = {
    "100 patients": Population(100, 0.3, 0.5),
    "300 patients": Population(300, 0.3, 0.5),
    "3,000 patients": Population(3000, 0.3, 0.5),
    "1,000, prevalence 0.05": Population(1000, 0.05, 0.5),
    "1,000, prevalence 0.6": Population(1000, 0.6, 0.5),
    "1,000, independent eyes": Population(1000, 0.3, 0),
    "1,000, identical eyes": Population(1000, 0.3, 1),
    "300, eight scans each, correlation 0.9": Population(300, 0.3, 0.9, scans_each=8),
    "3,000, weak scores (AUC 0.86)": Population(3000, 0.3, 0.5, separation=1.5),
    "1,000, a tenth of low scans read": Population(1000, 0.3, 0.5, low_chance=0.1),
}
# The worst case for a search: every threshold falls just short, and each is a chance to pass.
FLAT = {
    f"1,000, PPV {ppv} at every threshold": Population(1000, ppv, 0.5, separation=0)
    for ppv in (0.85, 0.88, 0.89)
}
SAMPLED = Population(3000, 0.2, 0.5, low_chance=0.1)


def true_ppvs(population, cohorts, target=0.9):
    """The true PPV at each cohort's threshold, for the cohorts that gave one."""
    rng = np.random.default_rng(0)
    found = (choose(ReachesPpv(target), *sweep(population.draw(rng))) for _ in range(cohorts))
    return population.ppv(np.array([each for each in found if each is not None]))


def sampled_sensitivity(cohorts, *, weighted):
    """Means over cohorts, for the edge of `low` and for a borderline threshold set at 0.99."""
    rng = np.random.default_rng(0)
    truth, rows = SAMPLED.sensitivity(SAMPLED.low_under), []
    for _ in range(cohorts):
        reviews = SAMPLED.draw(rng, weighted=weighted)
        estimate = figures(reviews, reviews.score >= SAMPLED.low_under).sensitivity
        calibration = calibrate(reviews)
        left_out = calibration.flagged.leave_one_out.sensitivity
        rows.append(
            {
                "bias": estimate.value - truth,
                "interval holds truth": estimate.low <= truth <= estimate.high,
                "leave-one-out bias": left_out.value
                - SAMPLED.sensitivity(calibration.flagged.threshold),
                "true borderline sensitivity": SAMPLED.sensitivity(
                    calibration.borderline.threshold
                ),
            }
        )
    return {name: float(np.mean([row[name] for row in rows])) for name in rows[0]}


def awkward_reviews(count):
    rng = np.random.default_rng(0)
    index, noise = np.arange(count), rng.normal(size=count)
    eyes, abnormal = (index // 2).tolist(), rng.random(count) < 0.3
    score, chances = noise + 2.5 * abnormal, rng.uniform(0.02, 1, count)
    extreme = np.maximum(rng.random(count), 1e-4)
    # The first tenth of thresholds just pass, and all the rest fail by one false flag.
    false_flags = (binom.ppf(0.05, index + 1, 0.1) - (index < count / 10)).clip(0)
    edge = np.diff(false_flags, prepend=0) == 0
    alone = index.tolist()
    return {
        "All scores distinct": Reviews.of(eyes, score, abnormal),
        "Heavy ties": Reviews.of(eyes, score.round(), abnormal),
        "Perfect separation": Reviews.of(eyes, noise + 100 * abnormal, abnormal),
        "Weak scores": Reviews.of(eyes, noise + 0.2 * abnormal, abnormal),
        "All weights distinct": Reviews.of(eyes, score, abnormal, chances),
        "Weights up to 10,000": Reviews.of(eyes, score, abnormal, extreme),
        "Useless scores, distinct weights": Reviews.of(alone, noise, index % 12 > 0, chances),
        "100 scans a patient": Reviews.of((index // 100).tolist(), score, abnormal, chances),
        "PPV on the edge throughout": Reviews.of(alone, -index, edge),
        "The same, distinct weights": Reviews.of(alone, -index, edge, 1 - chances / 1000),
    }


def coverage(cohorts=2000):
    print("Population | Gave a threshold | No threshold under target | Of those given, met")
    for name, population in (POPULATIONS | FLAT).items():
        met = true_ppvs(population, cohorts) >= 0.9
        given = f"{met.mean():.1%}" if len(met) else "-"
        print(f"{name} | {len(met) / cohorts:.1%} | {1 - (~met).sum() / cohorts:.1%} | {given}")


def sampling(cohorts=500):
    for weighted in True, False:
        means = sampled_sensitivity(cohorts, weighted=weighted)
        print(f"{weighted=}", {name: round(mean, 4) for name, mean in means.items()})


def speed(count=100_000):
    print("CPU seconds |", " | ".join(Rule), "| slowest, in single fits")
    for name, reviews in awkward_reviews(count).items():
        times = [_seconds(calibrate, reviews, rule) for rule in Rule]
        one_fit = _seconds(lambda each: choose(ReachesPpv(0.9), *sweep(each)), reviews)
        print(name, *(f"{each:.1f}" for each in times), f"{max(times) / one_fit:.0f}", sep=" | ")


def _seconds(function, *arguments):
    started = time.process_time()
    function(*arguments)
    return time.process_time() - started


if __name__ == "__main__":
    for part in coverage, sampling, speed:
        if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
            part()

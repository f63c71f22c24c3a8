"""The rules as the manual states them, refitted for every fold. It shares no code with the library.

A row is (patient, score, label, weight), with the weight a Fraction so that ties are exact.
"""

from collections import Counter
from fractions import Fraction

from scipy.special import betaincinv


def by_patient(rows, label):
    weights = Counter()
    for patient, _, row_label, weight in rows:
        if row_label == label:
            weights[patient] += weight
    return list(weights.values())


def typical(weights):
    return sum(weight**2 for weight in weights) / sum(weights) if weights else 1


def lower_limit(right, wrong, unseen, tail):
    if not right:
        return 0
    wrong = [*wrong, unseen]
    shapes = (float(sum(each) / typical(each)) for each in (right, wrong))
    share = betaincinv(*shapes, tail)
    return share * typical(right) / (share * typical(right) + (1 - share) * typical(wrong))


def weight_at(rows, label, threshold=float("-inf")):
    return sum(by_patient([row for row in rows if row[1] >= threshold], label))


def ppv_rule(rows, target):
    for threshold in sorted({row[1] for row in rows}):
        flagged = [row for row in rows if row[1] >= threshold]
        right, wrong = by_patient(flagged, True), by_patient(flagged, False)
        if lower_limit(right, wrong, typical(right + wrong), 0.05) >= target:
            return threshold
    return None


def corner_rule(rows):
    def distance(threshold):
        caught, false = (weight_at(rows, y, threshold) / weight_at(rows, y) for y in (True, False))
        return (1 - caught) ** 2 + false**2

    return min(sorted({row[1] for row in rows}), key=distance)


def no_miss_rule(rows):
    return min(score for _, score, label, _ in rows if label)


def sensitivity_rule(rows, target):
    needed = Fraction(str(target)) * (weight_at(rows, True) + typical(by_patient(rows, True)))
    enough = [row[1] for row in rows if weight_at(rows, True, row[1]) >= needed]
    return max(enough, default=no_miss_rule(rows))


def folds(rows, rule):
    """Each patient's threshold, in order of first appearance."""
    patients = dict.fromkeys(row[0] for row in rows)
    found = {each: rule([row for row in rows if row[0] != each]) for each in patients}
    return {each: float("inf") if value is None else value for each, value in found.items()}


def figures(rows, thresholds):
    above = [row for row in rows if row[1] >= thresholds[row[0]]]
    below = [row for row in rows if row[1] < thresholds[row[0]]]
    tp, fp, fn, tn = (by_patient(side, y) for side in (above, below) for y in (True, False))
    over, under = typical(tp + fp), typical(tn + fn)

    def share(right, unseen_right, wrong, unseen_wrong):
        if not right + wrong:
            return None
        return (
            float(sum(right) / sum(right + wrong)),
            lower_limit(right, wrong, unseen_wrong, 0.025),
            1 - lower_limit(wrong, right, unseen_right, 0.025),
        )

    return {
        "ppv": share(tp, over, fp, over),
        "npv": share(tn, under, fn, under),
        "sensitivity": share(tp, over, fn, under),
        "specificity": share(tn, under, fp, over),
    }

"""What happened to each simulated eye in a year, as columns. Nothing here touches a database."""

import numpy as np

DAY = 86400
PROGRAMME, STUDY, DOUBLE, CLOSING, HIDING = 1, 2, 3, 4, 5
SITES = {
    PROGRAMME: ("Programme", 0.30),
    STUDY: ("Study", 0.30),
    DOUBLE: ("Double reading", 0.20),
    CLOSING: ("Closing unread", 0.08),
    HIDING: ("Hidden opinion", 0.03),
    **{site: (f"Clinic {site}", 0.03) for site in (6, 7, 8)},
}
DEVICES = ("Usual", "Second", "Rare")
READERS = 50
BACKLOG_DAYS, STUDY_DAYS, RARE_VISITS = 4, 10, 3
FLAGGED, BORDERLINE = 6.5, 4.5
SYLLABLES = np.array([first + second for first in "bdfghklmnprstvz" for second in "aeiou"])


def _visits(rng, site: int, count: int) -> dict[str, np.ndarray]:
    """The newest 1% wait, but enough to fill pages at any size. All of the study waits."""
    waiting = count if site == STUDY else max(count // 100, min(count * 2 // 3, 100))
    days = STUDY_DAYS if site == STUDY else BACKLOG_DAYS
    ages = np.r_[rng.uniform(days, 365, count - waiting), rng.uniform(0, days, waiting)]
    device = (rng.random(count) < 0.25).astype(int)
    device[-RARE_VISITS:] = DEVICES.index("Rare")
    return {
        "site": np.full(count, site),
        "age": ages * DAY,
        "waits": np.arange(count) >= count - waiting,
        "device": device,
        "person": site * 10**8 + rng.integers(0, max(1, count // 2), count),
    }


def simulate(count: int, now: float) -> dict[str, np.ndarray]:
    """Two eyes a visit, in order of arrival. Scores are on the scale of FLAGGED and BORDERLINE."""
    rng = np.random.default_rng(0)
    sites = [_visits(rng, pk, round(count * share / 2)) for pk, (_, share) in SITES.items()]
    visits = {name: np.concatenate([site[name] for site in sites]) for name in sites[0]}
    order = np.argsort(-visits["age"]).repeat(2)
    site, age, waits, device, person = (column[order] for column in visits.values())
    count, patient = len(order), np.unique(person, return_inverse=True)[1] + 1

    def chance(share: float) -> np.ndarray:
        return rng.random(count) < share

    is_sick = chance(0.2)
    score = rng.normal(3.3, 1.4, count) + is_sick * rng.gamma(6, 0.9, count)
    band = np.select(
        [chance(0.03) & (score < FLAGGED), score >= FLAGGED, score >= BORDERLINE],
        ["ungradable", "flagged", "borderline"],
        "low",
    )
    is_sick &= (site != CLOSING) | (band != "low")
    decision = np.select([band == "ungradable", is_sick], ["ungradable", "abnormal"], "normal")
    is_sampled = (site == CLOSING) & (band == "low") & ~waits
    is_unread = is_sampled & chance(0.9)
    # Half of the double-reading site's backlog has had its first reading.
    is_halfway = (site == DOUBLE) & waits & (age > BACKLOG_DAYS / 2 * DAY)
    is_read = (~waits & ~is_unread) | is_halfway
    is_rejected = is_read & (band == "flagged") & (decision == "normal")
    is_plain = (decision == "normal") & ~is_rejected
    is_twice = (site == DOUBLE) & is_read & (~is_plain | chance(0.1) | is_halfway)
    second = np.select(
        [is_halfway & chance(0.02), is_halfway, is_twice, is_rejected & chance(0.7), is_rejected],
        ["disputed", "wanted", "agreed", "agreed", "wanted"],
        "",
    )
    tiers = {"flagged": 10, "ungradable": 20, "borderline": 30, "low": 40}
    need = np.select(
        [band == "ungradable", is_sick & chance(0.2), is_sick, chance(0.1)], [40, 10, 30, 50], 0
    )
    name = SYLLABLES[rng.integers(0, len(SYLLABLES), (3, patient.max() + 1))][:, patient]
    return {
        "n": np.arange(1, count + 1),
        "site": site,
        "stream": (site - 1) * len(DEVICES) + device + 1,
        "device": np.array(DEVICES)[device],
        "patient": patient,
        "name": np.char.capitalize(name[0] + name[1] + name[2]),
        "received": now - age,
        "decided": now - age + np.minimum(rng.gamma(2, 0.5 * DAY, count), age / 2),
        "score": score,
        "band": band,
        "tier": np.select(
            [second == "disputed", is_halfway, *(band == one for one in tiers)],
            [5, 7, *tiers.values()],
        ),
        "waits": waits.astype(int),
        "chance": np.where(is_sampled, 0.1, 1),
        # One reader gave all the first readings that still wait for a second.
        "reader": np.where(is_halfway, 1, rng.integers(1, READERS + 1, count)) * is_read,
        "decision": decision,
        "seconds": rng.gamma(3, 8, count),
        "second": second,
        "second_chance": np.where(is_plain, 0.1, 1) * is_twice,
        "need": need * is_read,
        "acted": ((age > np.where(need == 50, 180, 20) * DAY) & chance(0.99)).astype(int),
    }

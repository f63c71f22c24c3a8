"""Ordering and fetching exports through the API."""

from tests.support.factories import with_token
from tests.support.reports import fetch


def order(user, site, report="research.tar", **days):
    return with_token(user).post(f"/api/v1/sites/{site.pk}/exports/", {"report": report, **days})


def state(user, ordered):
    return with_token(user).get(ordered["Location"]).json()


def file_of(user, ordered, status=200):
    return fetch(user, f"exports/{ordered.json()['id']}/file/", status)

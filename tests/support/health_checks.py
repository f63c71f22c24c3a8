"""Asking an installation how it is, as a load balancer, Prometheus and an operator do."""

import subprocess

import requests
from prometheus_client.parser import text_string_to_metric_families

from tests.support.server import COMMAND, PATIENCE_SECONDS

METRICS_TOKEN = "only-for-prometheus"
SCRAPER = {"Authorization": f"Bearer {METRICS_TOKEN}"}


def samples(text):
    """Values by name, followed by the labels' values in the order of their names."""
    return {
        " ".join(
            [one.name.removeprefix("oct_triage_"), *map(one.labels.get, sorted(one.labels))]
        ): (one.value)
        for family in text_string_to_metric_families(text)
        for one in family.samples
    }


def call(server, path, method="get", **options):
    with requests.Session() as session:
        session.trust_env = False
        return session.request(method, server.url + path, timeout=PATIENCE_SECONDS, **options)


def scrape(server):
    return samples(call(server, "metrics", headers=SCRAPER).text)


def ask_status(server, *arguments):
    command = [*COMMAND, "status", *arguments]
    done = subprocess.run(command, env=server.environment, capture_output=True, text=True)
    return done.returncode, done.stdout

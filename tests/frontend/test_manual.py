import re
from urllib.parse import urldefrag

import pytest
from django.test import Client

from frontend.templatetags.manual import HELP_BY_ROUTE, help_url
from tests.support.factories import signed_in
from tests.support.manual import ROOT
from tests.support.routes import (
    parameters_by_route,
)
from triage.middleware import CONTENT_SECURITY_POLICY


@pytest.fixture
def visitor(manual, settings):
    """Not signed in, and with no database."""
    settings.WHITENOISE_ROOT = settings.PUBLIC_FILES
    return Client()


def test_every_page_links_to_its_help(call, admin):
    pages = set()
    for client in (Client(), signed_in(admin)):
        for name in parameters_by_route():
            response = call(client, name, "get")
            if response.status_code == 200 and b"<main>" in response.getvalue():
                assert f'href="{help_url(name)}"' in response.text, name
                pages.add(name)
    # The form for a one-time code opens only after a password.
    assert pages | {"mfa_authenticate"} == set(HELP_BY_ROUTE)


def test_an_error_page_links_to_the_front_page(admin):
    assert 'href="/manual/"' in signed_in(admin).get("/nowhere/").text


def test_every_help_link_has_its_page_and_anchor(visitor):
    for name in [*HELP_BY_ROUTE, "an error page"]:
        path, anchor = urldefrag(help_url(name))
        response = visitor.get(path)
        assert response.status_code == 200, name
        assert response["Content-Security-Policy"] == CONTENT_SECURITY_POLICY
        assert not anchor or f'id="{anchor}"' in response.getvalue().decode(), name


def test_the_checklists_help_links_have_their_pages_and_anchors(visitor, admin):
    links = re.findall(r'href="(\S+)"[^>]*"Help: ', signed_in(admin).get("/worklist/").text)
    assert links
    for path, anchor in map(urldefrag, links):
        response = visitor.get(path)
        assert response.status_code == 200, path
        assert not anchor or f'id="{anchor}"' in response.getvalue().decode(), path


def test_no_page_has_an_inline_script_or_loads_from_another_host(manual):
    pages = list(manual.rglob("*.html"))
    assert len(pages) > 20
    for page in pages:
        text = page.read_text()
        assert not re.search(r'<script(?![^>]*(src=|type="application/json"))', text), page
        assert not re.search(r'<(script|link|img)[^>]*="(https?:)?//', text), page


def test_files_that_point_to_the_manual_name_pages_that_exist():
    files = [ROOT / "README.md", ROOT / "CHANGELOG.md", *ROOT.glob("docker/[!.]*")]
    for folder in ("benchmarks", "frontend", "scoring", "triage"):
        files += (ROOT / folder).rglob("*.py")
    named = {name for file in files for name in re.findall(r"docs/[\w/-]+\.\w+", file.read_text())}
    assert "docs/index.md" in named
    assert [name for name in named if not (ROOT / name).exists()] == []

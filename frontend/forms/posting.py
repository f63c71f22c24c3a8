"""Validating a posted form, and telling the user the outcome."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpRequest

from scoring.errors import InputError
from triage.core.versions import Stale
from triage.errors import Conflict

EDITS_KEPT = "Your own edits are still in the form."


@dataclass
class Outcome:
    stale: Stale | None = None


@contextmanager
def reported(request: HttpRequest, success: str, *, keeps_edits: bool = False) -> Iterator[Outcome]:
    """The next page says that the action was done, or why it was not."""
    outcome = Outcome()
    try:
        yield outcome
    except Stale as refusal:
        outcome.stale = refusal
        kept = f" {EDITS_KEPT}" if keeps_edits else ""
        messages.error(request, f"Nothing was changed. {refusal}{kept}")
    except (Conflict, InputError) as refusal:
        messages.error(request, f"Nothing was changed. {refusal}")
    else:
        messages.success(request, success)


def valid(form: forms.BaseForm) -> dict[str, Any]:
    """The form's values, or an InputError that names its first bad field."""
    for name, errors in form.errors.items():
        raise InputError(f"{form[name].label}: {errors[0]}")
    return form.cleaned_data


def posted(request: HttpRequest, **fields: forms.Field) -> dict[str, Any]:
    """For a field or two, which need no form class."""
    form = forms.Form(request.POST)
    form.fields.update(fields)
    return valid(form)


def seen_version(request: HttpRequest) -> str | None:
    """The version of the settings that the form showed. parts/version.html sends it."""
    return request.POST.get("version")

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpRequest

from scoring.errors import InputError
from triage.errors import Conflict


@contextmanager
def reported(request: HttpRequest, success: str) -> Iterator[None]:
    """The next page says that the action was done, or why it was not."""
    try:
        yield
    except (Conflict, InputError) as refusal:
        messages.error(request, f"Nothing was changed. {refusal}")
    else:
        messages.success(request, success)


def posted(request: HttpRequest, **fields: forms.Field) -> dict[str, Any]:
    form = forms.Form(request.POST)
    form.fields.update(fields)
    for name, errors in form.errors.items():
        raise InputError(f"{form[name].label}: {errors[0]}")
    return form.cleaned_data

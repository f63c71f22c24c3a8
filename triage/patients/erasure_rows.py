"""Deleting rows with all that belongs to them, past the protection that they usually have."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

from django.apps import apps
from django.db.models import CASCADE, ForeignKey, Model

from triage.core.batches import batches

Doomed = dict[type[Model], set[int]]


def references(target: type[Model]) -> list[ForeignKey[Any, Any]]:
    fields = (field for model in apps.get_models(True) for field in model._meta.concrete_fields)
    return [one for one in fields if isinstance(one, ForeignKey) and one.related_model is target]


def is_owned(key: ForeignKey[Any, Any]) -> bool:
    """Whether its row goes with the row that it refers to. Otherwise the key is only emptied."""
    return not key.null or key.remote_field.on_delete is CASCADE


def detach(roots: Mapping[type[Model], Iterable[int]]) -> Doomed:
    """These rows and all that they own. Other rows' keys to them are emptied."""
    doomed: Doomed = defaultdict(set)
    waiting = [(model, set(ids)) for model, ids in roots.items()]
    while waiting:
        model, ids = waiting.pop()
        new = ids - doomed[model]
        doomed[model] |= new
        for key in references(model):
            for rows in batches(key.model._base_manager.all(), key.name, new):
                if is_owned(key):
                    waiting.append((key.model, set(rows.values_list("pk", flat=True))))
                else:
                    rows.update(**{key.name: None})
    return doomed


def delete(doomed: Doomed) -> None:
    """Call in a transaction, at whose end the database checks that nothing dangles."""
    for model, ids in doomed.items():
        for rows in batches(model._base_manager.all(), "pk", ids):
            rows._raw_delete(rows.db)

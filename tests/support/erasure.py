"""What the tests of erasure share."""

from datetime import date

from django.apps import apps

from scoring.volume import Identity
from tests.support.factories import receive, run_jobs, with_token, zipped

GONE = Identity("Zq-4471", "Zyxwv Qrstu", date(1950, 1, 2))
STAYS = Identity("Kept-1", "Other Person", date(1960, 3, 4))


def erase(user, patient, reason="Asked in writing"):
    return with_token(user).post(f"/api/v1/patients/{patient.pk}/erase/", {"reason": reason})


def everything():
    rows = str([list(model.objects.values()) for model in apps.get_models()])
    return rows.lower()


def files(home):
    found = {path for path in home.rglob("*") if path.is_file()}
    return {path for path in found if not {"models", "broker"} & set(path.parts)}


def imported(site, *volumes, **options):
    upload = receive(site, zipped(*volumes, extra=options.pop("extra", None)), **options)
    run_jobs()
    upload.refresh_from_db()
    return upload

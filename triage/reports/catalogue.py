"""The reports for a site and days, by the name used in pages, the API and commands."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from triage.accounts.permissions import Permission
from triage.audit import Actor
from triage.reports import audit_trail, programme_pdf, research, result_files
from triage.reports.download import Download
from triage.reports.period import Period


@dataclass(frozen=True)
class Report:
    permission: Permission
    make: Callable[[Actor, Period], Download]


REPORTS = {
    "programme.pdf": Report(Permission.AUDIT, programme_pdf.for_period),
    **{
        f"audit.{form}": Report(Permission.AUDIT, partial(audit_trail.for_period, form=form))
        for form in audit_trail.FORMATS
    },
    **{
        f"results-{form}.tar": Report(
            Permission.ARBITRATE, partial(result_files.for_period, form=form)
        )
        for form in result_files.FORMATS
    },
    "research.tar": Report(Permission.MANAGE, research.for_period),
}

"""Writing the audit trail."""

from triage.audit.log import COMMAND_LINE as COMMAND_LINE
from triage.audit.log import WORKER as WORKER
from triage.audit.log import Actor as Actor
from triage.audit.log import actor_of as actor_of
from triage.audit.log import claimed_actor as claimed_actor
from triage.audit.log import listening as listening
from triage.audit.log import record as record
from triage.audit.log import record_at_sites as record_at_sites
from triage.audit.log import record_search as record_search
from triage.audit.log import record_view_once as record_view_once

import io

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404
from django.views.decorators.http import require_safe
from PIL import Image

from triage import audit, storage
from triage.accounts import permissions
from triage.accounts.permissions import Permission, requires, user_of
from triage.models import Action
from triage.worklist.visibility import sight

SIZE = (160, 88)


@requires(Permission.READ)
@require_safe
def thumbnail(request: HttpRequest, scan_id: int) -> HttpResponse:
    """The worst slice, or the middle one if choosing would tell what the model found."""
    user = user_of(request)
    scan = get_object_or_404(permissions.scans(user).select_related("score"), pk=scan_id)
    score = scan.score if sight(user, scan).sees_model else None
    index = score.worst_slice if score else scan.slices // 2
    audit.record_sitting(audit.actor_of(request), Action.WORKLIST_VIEW)
    pixels = storage.load_slice(storage.pixels_name(scan.pixels_checksum), index)
    picture = io.BytesIO()
    Image.fromarray(pixels).resize(SIZE, Image.Resampling.BOX).save(picture, "PNG")
    return HttpResponse(picture.getvalue(), "image/png")

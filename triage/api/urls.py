from django.urls import path

from triage.api import (
    audit,
    drafts,
    identities,
    monitoring,
    reviews,
    scans,
    schema,
    site_models,
    thresholds,
    uploads,
    worklist,
)

app_name = "api"
urlpatterns = [
    path("uploads/", uploads.UploadsView.as_view(), name="uploads"),
    path("uploads/<int:id>/", uploads.UploadView.as_view(), name="upload"),
    path("uploads/<int:upload_id>/retry/", uploads.RetryUploadView.as_view(), name="retry-upload"),
    path("scans/<int:id>/retry/", uploads.RetryScanView.as_view(), name="retry-scan"),
    path("scans/<int:id>/corrections/", identities.CorrectionsView.as_view(), name="corrections"),
    path("patients/held/", identities.HeldView.as_view(), name="held"),
    path("patients/<int:record_id>/resolve/", identities.ResolveView.as_view(), name="resolve"),
    path("worklist/", worklist.WorklistView.as_view(), name="worklist"),
    path("worklist/next/", worklist.NextView.as_view(), name="next"),
    path("worklist/second-reading/", worklist.SecondReadingView.as_view(), name="second-reading"),
    path("scans/<int:id>/", scans.ScanView.as_view(), name="scan"),
    path("scans/<int:id>/reviews/", reviews.ReviewsView.as_view(), name="reviews"),
    path("scans/<int:id>/draft/", drafts.DraftView.as_view(), name="draft"),
    path("streams/", thresholds.StreamsView.as_view(), name="streams"),
    path("streams/<int:stream_id>/", thresholds.StreamView.as_view(), name="stream"),
    path("streams/<int:stream_id>/proposals/", thresholds.ProposeView.as_view(), name="propose"),
    path(
        "streams/<int:stream_id>/activate/",
        thresholds.ActivateView.as_view(),
        name="activate-threshold",
    ),
    path("streams/<int:stream_id>/roll-back/", thresholds.RollBackView.as_view(), name="roll-back"),
    path(
        "streams/<int:stream_id>/monitoring/",
        monitoring.MonitoringView.as_view(),
        name="monitoring",
    ),
    path(
        "streams/<int:stream_id>/accept-drift/",
        monitoring.AcceptDriftView.as_view(),
        name="accept-drift",
    ),
    path("models/", site_models.ModelsView.as_view(), name="models"),
    path("sites/<int:site_id>/runs/", site_models.LearnView.as_view(), name="learn"),
    path(
        "sites/<int:site_id>/runs/<int:run_id>/cancel/",
        site_models.CancelView.as_view(),
        name="cancel-learning",
    ),
    path("sites/<int:site_id>/model/", site_models.ActivateView.as_view(), name="activate-model"),
    path("audit/export.csv", audit.AuditExportView.as_view(), name="audit-export"),
    path("schema/", schema.SchemaView.as_view(), name="schema"),
]

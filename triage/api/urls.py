from django.urls import path

from triage.api import audit, reviews, scans, schema, uploads, worklist

app_name = "api"
urlpatterns = [
    path("uploads/", uploads.UploadsView.as_view(), name="uploads"),
    path("uploads/<int:id>/", uploads.UploadView.as_view(), name="upload"),
    path("worklist/", worklist.WorklistView.as_view(), name="worklist"),
    path("worklist/next/", worklist.NextView.as_view(), name="next"),
    path("scans/<int:id>/", scans.ScanView.as_view(), name="scan"),
    path("scans/<int:id>/reviews/", reviews.ReviewsView.as_view(), name="reviews"),
    path("audit/export.csv", audit.AuditExportView.as_view(), name="audit-export"),
    path("schema/", schema.SchemaView.as_view(), name="schema"),
]

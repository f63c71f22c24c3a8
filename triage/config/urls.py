from django.urls import include, path

handler500 = "frontend.views.errors.server_error"

urlpatterns = [
    path("api/v1/", include("triage.api.urls")),
    path("", include("frontend.urls")),
]

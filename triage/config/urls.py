from django.urls import include, path

handler500 = "frontend.views.problems.server_error"

urlpatterns = [
    path("api/v1/", include("triage.api.urls")),
    path("", include("frontend.urls")),
]

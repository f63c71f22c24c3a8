from django.urls import path

from frontend.views import accounts, audit, images, scans, service, uploads, worklist

urlpatterns = [
    path("", accounts.home, name="home"),
    path("sign-in/", accounts.sign_in, name="sign-in"),
    path("sign-out/", accounts.sign_out, name="sign-out"),
    path("worklist/", worklist.show, name="worklist"),
    path("worklist/next/", worklist.read_next, name="next"),
    path("decisions/", worklist.my_decisions, name="decisions"),
    path("scans/<int:scan_id>/", scans.show, name="scan"),
    path("scans/<int:scan_id>/slices/<int:index>.png", images.bscan, name="slice"),
    path("scans/<int:scan_id>/heat/<int:score_id>/<int:index>.png", images.heat, name="heat"),
    path("scans/<int:scan_id>/localizer.png", images.localizer, name="localizer"),
    path("uploads/", uploads.show, name="uploads"),
    path("uploads/<int:upload_id>/", uploads.show_one, name="upload"),
    path("uploads/<int:upload_id>/dismiss/", uploads.dismiss, name="dismiss-upload"),
    path("audit/", audit.show, name="audit"),
    path("healthz", service.health, name="health"),
    path(f"plotly-{service.PLOTLY_VERSION}.js", service.plotly_script, name="plotly"),
]

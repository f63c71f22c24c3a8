from django.urls import path, re_path

from frontend.views import accounts, sign_in, sites, users

urlpatterns = [
    path("sign-in/", sign_in.by_password, name="sign-in"),
    path("sign-in/sso/", sign_in.by_provider, name="sign-in-provider"),
    # django-allauth finds these two by name.
    path("sign-in/code/", sign_in.by_code, name="mfa_authenticate"),
    re_path(
        r"^sign-in/(?P<provider_id>sso)/callback/$",
        sign_in.from_provider,
        name="openid_connect_callback",
    ),
    path("sign-out/", sign_in.sign_out, name="sign-out"),
    path("session/", sign_in.session, name="session"),
    path("account/", accounts.show, name="account"),
    path("account/authenticator/", accounts.set_up_totp, name="totp"),
    path("users/", users.show, name="users"),
    path("users/<int:user_id>/", users.show_one, name="user"),
    path("users/<int:user_id>/active/", users.set_active, name="set-active"),
    path("users/<int:user_id>/remove/", users.remove_from_sites, name="remove-user"),
    path("users/<int:user_id>/remove-authenticator/", users.remove_totp, name="remove-totp"),
    path("users/<int:user_id>/tokens/", users.issue_token, name="issue-token"),
    path("users/<int:user_id>/tokens/<int:token_id>/", users.revoke_token, name="revoke-token"),
    path("sites/", sites.show, name="sites"),
    path("sites/dismiss-checklist/", sites.dismiss_checklist, name="dismiss-checklist"),
    path("sites/<int:site_id>/", sites.change, name="change-site"),
]

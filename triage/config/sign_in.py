"""The settings of django-allauth, which does one-time codes, OpenID Connect and rate limits."""

from typing import Any

import environ

env = environ.Env()

ACCOUNT_ADAPTER = "triage.accounts.allauth_adapters.Accounts"
ACCOUNT_USER_MODEL_EMAIL_FIELD = None
ACCOUNT_SIGNUP_FIELDS = ["username*", "password1*"]
ACCOUNT_EMAIL_VERIFICATION = "none"
# Never by address, which a whole clinic may share.
ACCOUNT_RATE_LIMITS = {"login_failed": "5/5m/key"}

MFA_ADAPTER = "triage.accounts.allauth_adapters.OneTimeCodes"
MFA_SUPPORTED_TYPES = ["totp"]
MFA_TOTP_ISSUER = "OCT Triage"
MFA_TOTP_TOLERANCE = 1
MFA_REAUTHENTICATION_REQUIRED = False

OIDC_PROVIDER = "sso"
SOCIALACCOUNT_ADAPTER = "triage.accounts.allauth_adapters.SingleSignOn"
# A link, because the content security policy stops a form's redirect to another host.
SOCIALACCOUNT_LOGIN_ON_GET = True
SOCIALACCOUNT_PROVIDERS: dict[str, Any] = {}
if _issuer := env.str("OCT_TRIAGE_OIDC_ISSUER", ""):
    SOCIALACCOUNT_PROVIDERS["openid_connect"] = {
        "APP": {
            "provider_id": OIDC_PROVIDER,
            "name": "single sign-on",
            "client_id": env.str("OCT_TRIAGE_OIDC_CLIENT_ID"),
            "secret": env.str("OCT_TRIAGE_OIDC_CLIENT_SECRET"),
            "settings": {
                "server_url": _issuer.rstrip("/"),
                "uid_field": env.str("OCT_TRIAGE_OIDC_CLAIM", "sub"),
                "oauth_pkce_enabled": True,
            },
        }
    }

from zoneinfo import ZoneInfo

from django.conf import settings
from django.contrib.auth.base_user import AbstractBaseUser, BaseUserManager
from django.contrib.auth.validators import UnicodeUsernameValidator
from django.db import models
from django.utils import timezone

from triage.models.base import Row


class Site(models.Model):
    """A clinic or programme. Everything about a patient belongs to one."""

    name = models.CharField(max_length=100, unique=True)
    time_zone = models.CharField(max_length=64, blank=True)
    """Empty for the installation's."""
    requires_totp = models.BooleanField(default=False)
    is_set_up = models.BooleanField(default=False)
    """Its set-up checklist was finished or dismissed."""

    def __str__(self) -> str:
        return self.name

    @property
    def zone(self) -> ZoneInfo:
        return ZoneInfo(self.time_zone or settings.TIME_ZONE)


class Role(models.TextChoices):
    READER = "reader"
    SENIOR = "senior"
    UPLOADER = "uploader"
    AUDITOR = "auditor"
    ADMIN = "admin"


class User(AbstractBaseUser):
    username = models.CharField(
        max_length=150, unique=True, validators=[UnicodeUsernameValidator()]
    )
    role = models.CharField(max_length=16, choices=Role)
    sites = models.ManyToManyField(Site, related_name="users")
    is_active = models.BooleanField(default=True)
    session_epoch = models.PositiveIntegerField(default=0)
    """Incrementing it ends all of the user's sessions."""

    objects = BaseUserManager()

    USERNAME_FIELD = "username"

    def get_session_auth_hash(self) -> str:
        return f"{super().get_session_auth_hash()}.{self.session_epoch}"


class ApiToken(Row):
    user = models.ForeignKey(User, models.CASCADE, related_name="tokens")
    digest = models.CharField(max_length=64, unique=True)
    name = models.CharField(max_length=100, blank=True)
    created_at = models.DateTimeField(default=timezone.now)
    expires_at = models.DateTimeField()
    revoked_at = models.DateTimeField(null=True)

    @property
    def is_valid(self) -> bool:
        return self.revoked_at is None and self.expires_at > timezone.now()

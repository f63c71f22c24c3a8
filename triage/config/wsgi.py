import os
from importlib import import_module

from django.conf import settings
from django.core.wsgi import get_wsgi_application

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "triage.config.settings")

application = get_wsgi_application()
# Otherwise each process's first request pays for importing the views.
import_module(settings.ROOT_URLCONF)

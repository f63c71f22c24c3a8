import gc
import os
from importlib import import_module

from django.conf import settings
from django.core.wsgi import get_wsgi_application

from triage.config import logs

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "triage.config.settings")

logs.name_process("web")
application = get_wsgi_application()
# Otherwise each process's first request pays for importing the views.
import_module(settings.ROOT_URLCONF)
# Otherwise each full garbage collection scans those modules, and stalls a request for 0.1 s.
gc.freeze()

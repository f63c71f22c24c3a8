"""Stored files and images."""

from triage.storage.backends.ownership import original_name as original_name
from triage.storage.files import Content as Content
from triage.storage.files import check as check
from triage.storage.files import check_once as check_once
from triage.storage.files import delete as delete
from triage.storage.files import exists as exists
from triage.storage.files import load_slice as load_slice
from triage.storage.files import load_slices as load_slices
from triage.storage.files import load_stack as load_stack
from triage.storage.files import local_copy as local_copy
from triage.storage.files import maps_name as maps_name
from triage.storage.files import maps_name_for as maps_name_for
from triage.storage.files import maps_prefix as maps_prefix
from triage.storage.files import names as names
from triage.storage.files import open as open
from triage.storage.files import open_zip as open_zip
from triage.storage.files import pixels_checksum as pixels_checksum
from triage.storage.files import pixels_name as pixels_name
from triage.storage.files import remove_stale_temp_files as remove_stale_temp_files
from triage.storage.files import save as save
from triage.storage.files import save_maps as save_maps
from triage.storage.files import save_original as save_original
from triage.storage.files import save_pixels as save_pixels
from triage.storage.files import size as size
from triage.storage.files import spool_name as spool_name
from triage.storage.files import writing as writing

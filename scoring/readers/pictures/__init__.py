"""B-scans that were saved as a viewer shows them."""

"""Installing, running, watching and backing up."""

"""Networks, bundles and runtimes."""

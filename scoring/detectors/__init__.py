"""Networks, fitting, bundles and runtimes."""

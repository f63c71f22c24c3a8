"""Whether an installation is well: for load balancers, operators and Prometheus."""

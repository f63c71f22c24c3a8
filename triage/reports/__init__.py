"""Everything that leaves the product as a file. Each export records itself in the audit trail."""

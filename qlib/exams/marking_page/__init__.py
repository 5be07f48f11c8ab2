"""`qlib mark`: a page on this machine for marking written work and typing answers from paper."""

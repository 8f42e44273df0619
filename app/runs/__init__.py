"""The run list and the run table."""

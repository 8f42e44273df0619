"""Setting up a sweep and watching its trials."""

"""Forms generated from the definitions of settings."""

"""The Settings tab: what a run was given, and where it ran."""

"""The Play tab: a person against a checkpoint."""

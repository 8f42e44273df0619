"""The Compare tab: several runs side by side."""

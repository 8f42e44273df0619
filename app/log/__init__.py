"""The Log tab: what a run printed."""

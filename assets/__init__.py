"""The icon, the theme and the example configurations."""

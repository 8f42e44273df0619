"""The Trees tab."""

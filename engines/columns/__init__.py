"""From users' columns to the numbers that trees read."""

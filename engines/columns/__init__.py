"""From users' columns to the numbers that trees read: matching by name, categories, numbers and dates as text."""

"""Tables: reading files as people have them, giving columns their roles, and splitting rows honestly."""

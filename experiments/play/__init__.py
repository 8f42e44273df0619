"""Using a trained player: analysis, matches, GTP, and what the game views show."""

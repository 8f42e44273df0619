"""The Games tab: live and stored games, SGF records and openings."""

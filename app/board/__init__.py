"""The board of any game, and the controls that walk through a record on it."""

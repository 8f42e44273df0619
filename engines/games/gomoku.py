"""Freestyle Gomoku, with no opening rule and no forbidden moves."""

from .lines import LineGame


class Gomoku(LineGame):
    title = "Gomoku"
    scoring = "Five or more in a row win."

    def __init__(self, board_size: int = 9) -> None:
        super().__init__(board_size, 5)

"""Tic-tac-toe."""

from .lines import LineGame


class TicTacToe(LineGame):
    title = "Tic-tac-toe"
    players = ("X", "O")
    look = "marks"

    def __init__(self) -> None:
        super().__init__(3, 3)

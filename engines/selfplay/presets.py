"""What each game and recipe uses for the settings that a user leaves empty."""

from typing import Any, Literal

import msgspec

from ..errors import SettingsError
from ..games.game import Game
from ..settings import values_of
from .checkpoint import Design
from .encoding import plane_names
from .settings import SelfPlaySettings

_REPLAY_BYTES = 300 << 20


class Plan(msgspec.Struct, frozen=True, kw_only=True):
    """The settings with nothing left to presets. The defaults here are the fast recipe's for any game."""

    game: str
    board_size: int | None = None
    komi: float | None = None
    recipe: str = "fast"
    simulations: int = 32
    exploration: float = 1.5
    root_moves: int = 8
    dirichlet_alpha: float
    sampled_moves: int
    random_opening: int = 2
    full_search_share: float = 1.0
    reuse_subtree: bool = False
    resign: bool = False
    game_knowledge: bool = True
    blocks: int = 3
    channels: int = 32
    head: Literal["dense", "pooled"] = "dense"
    learning_rate: float = 6e-3
    batch_size: int = 256
    value_weight: float = 1.5
    td_lambda: float = 0.8
    score_weight: float = 0.0
    replay_positions: int
    max_reuse: float
    gate: float = 0.0
    arena_games: int = 40
    arena_share: float = 0.04
    inference: str
    parallel_games: int | None = None
    random_state: int

    # These follow from the game and the recipe, and have no settings of their own.
    history: bool = False
    optimiser: Literal["muon", "adamw", "sgd"] = "adamw"
    value_scale: float = 0.15
    """How much Gumbel search trusts values against priors (the paper's c_scale)."""
    prior_power: float = 1.0
    """Below 1, flattens the root's prior, so that the policy cannot sharpen on its own say-so."""
    arena_simulations: int = 16
    rollouts: int = 100
    """Simulations a move of the fixed opponent. 0: playing it would take too long."""


# fmt: off
_GAMES: dict[str, dict[str, Any]] = {
    "connect4": {
        "random_opening": 16, "td_lambda": 0.7, "optimiser": "muon", "learning_rate": 0.012,
        "arena_simulations": 32, "rollouts": 200,
    },
    "go": {
        "simulations": 24, "exploration": 1.1, "random_opening": 0, "blocks": 4, "head": "pooled",
        "batch_size": 128, "value_weight": 3.0, "td_lambda": 0.92, "score_weight": 0.4, "value_scale": 0.25,
        "prior_power": 0.9, "arena_games": 20, "rollouts": 16,
    },
    "gomoku": {"random_opening": 4, "head": "pooled", "batch_size": 128, "arena_games": 20, "rollouts": 50},
    "othello": {
        "simulations": 24, "random_opening": 6, "batch_size": 128, "value_weight": 3.0, "td_lambda": 0.85,
        "score_weight": 0.2, "value_scale": 0.2, "arena_games": 20, "rollouts": 25,
    },
    "tictactoe": {"simulations": 16, "root_moves": 9, "random_opening": 5, "blocks": 2, "channels": 16},
}
_ALPHAGO_ZERO: dict[str, Any] = {
    "simulations": 64, "exploration": 1.5, "root_moves": 0, "random_opening": 0, "resign": True, "reuse_subtree": True,
    "game_knowledge": False, "head": "dense", "learning_rate": 0.02, "value_weight": 1.0, "td_lambda": 1.0,
    "score_weight": 0.0, "gate": 0.55, "arena_games": 100, "arena_share": 0.3, "history": True,
    "optimiser": "sgd",
}
# fmt: on


def plan_for(settings: SelfPlaySettings, game: Game) -> Plan:
    position_bytes = (
        game.state_size + game.move_count + game.cells * (game.counts_points + 2 * _classic(settings))
    )
    values = {
        "dirichlet_alpha": 10 / game.move_count,
        "sampled_moves": max(4, game.cells // 8),
        "replay_positions": min(2_000_000, _REPLAY_BYTES // position_bytes),
        **_GAMES.get(settings.game, {}),
        **({"rollouts": 0} if game.cells > 121 else {}),
        **(_ALPHAGO_ZERO if _classic(settings) else {}),
    }
    given = values_of(settings)
    plan = Plan(**values | {key: given[key] for key in Plan.__struct_fields__ if given.get(key) is not None})
    if plan.head == "pooled" and game.move_count != game.cells + game.can_pass:
        raise SettingsError({"head": f"pooled needs moves that are cells, and {game.title}'s are not."})
    if plan.score_weight and not game.counts_points:
        raise SettingsError({"score_weight": f"{game.title} counts no points, so leave this empty."})
    return plan


def design_for(plan: Plan, game: Game) -> Design:
    return Design(
        game=plan.game,
        board_size=plan.board_size,
        komi=game.komi if plan.game == "go" else plan.komi,
        title=game.title,
        rows=game.rows,
        columns=game.columns,
        moves=tuple(game.move_text(move) for move in range(game.move_count)),
        planes=plane_names(game, plan.history),
        history=plan.history,
        blocks=plan.blocks,
        channels=plan.channels,
        head=plan.head,
        counts_points=game.counts_points and plan.recipe == "fast",
        game_knowledge=plan.game_knowledge,
        score_weight=plan.score_weight,
        exploration=plan.exploration,
    )


def _classic(settings: SelfPlaySettings) -> bool:
    return settings.recipe == "alphago-zero"

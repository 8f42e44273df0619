"""The settings of a self-play run. Those left empty come from the presets of the game and the recipe."""

from dataclasses import dataclass
from typing import Annotated, Literal

from ..games.registry import option_problems
from ..settings import about

_SEARCH, _NETWORK, _LEARNING, _ARENA, _MACHINE = "Search", "Network", "Learning", "Arena", "Machine"


# fmt: off
@dataclass(kw_only=True, eq=False, repr=False)
class SelfPlaySettings:
    game: Annotated[Literal["go", "connect4", "gomoku", "othello", "tictactoe"] | str, about(
        "Game", "What to learn: a built-in game, or your own as module:Class.",
        section="Game", common=True, role="code")] = "connect4"
    board_size: Annotated[int | None, about(
        "Board size", "Lines a side: 5 to 19 in Go and Gomoku, 4 to 10 in Othello. Empty: the usual size.",
        section="Game", common=True, ge=2, le=25)] = None
    komi: Annotated[float | None, about(
        "Komi", "Points that White is given in Go. Empty: 7.5.",
        section="Game", ge=-400, le=400)] = None
    minutes: Annotated[float, about(
        "Minutes", "How long to train in all, arena games included and pauses not.",
        section="Game", common=True, gt=0, le=1_000_000, change="live")] = 10.0
    recipe: Annotated[Literal["fast", "alphago-zero"], about(
        "Recipe", "Fast learns most in a given time. AlphaGo Zero is the classic, with no game knowledge.",
        section="Game", common=True)] = "fast"

    simulations: Annotated[int | None, about(
        "Simulations", "Simulations a move in self-play.",
        section=_SEARCH, common=True, ge=2, le=10_000, change="resume")] = None
    exploration: Annotated[float | None, about(
        "Exploration", "The weight of a move's prior against its value (PUCT's c).",
        section=_SEARCH, gt=0, le=100, aliases=("c_puct",), change="resume")] = None
    root_moves: Annotated[int | None, about(
        "Root moves", "Moves that Gumbel search samples and then halves. 0: PUCT with Dirichlet noise.",
        section=_SEARCH, ge=0, le=1024, change="resume")] = None
    dirichlet_alpha: Annotated[float | None, about(
        "Dirichlet alpha", "How evenly PUCT's root noise is spread. Empty: 10 over the number of moves.",
        section=_SEARCH, gt=0, le=1000, change="resume")] = None
    sampled_moves: Annotated[int | None, about(
        "Sampled moves", "Opening moves that PUCT draws by visits (temperature 1) before it plays its best.",
        section=_SEARCH, ge=0, le=10_000, change="resume")] = None
    random_opening: Annotated[int | None, about(
        "Random opening", "Each game starts with up to this many random moves, which are not learned from.",
        section=_SEARCH, ge=0, le=1000, change="resume")] = None
    full_search_share: Annotated[float | None, about(
        "Full searches", "The share of moves that get every simulation and teach the policy. The rest get a "
        "quarter (playout cap randomisation).",
        section=_SEARCH, gt=0, le=1, change="resume")] = None
    reuse_subtree: Annotated[bool | None, about(
        "Reuse subtree", "Add each move's simulations to the last move's tree: deeper searches, fewer games.",
        section=_SEARCH, change="resume")] = None
    resign: Annotated[bool | None, about(
        "Resign", "Give up lost games, at a threshold that keeps false resignations under 5%.",
        section=_SEARCH, change="resume")] = None
    game_knowledge: Annotated[bool | None, about(
        "Game knowledge", "Skip moves that the game calls senseless, and see one-move wins without search.",
        section=_SEARCH)] = None

    blocks: Annotated[int | None, about(
        "Blocks", "Residual blocks, of two convolutions each.",
        section=_NETWORK, ge=1, le=40)] = None
    channels: Annotated[int | None, about(
        "Channels", "The width of each convolution: a multiple of 16.",
        section=_NETWORK, ge=16, le=512)] = None
    head: Annotated[Literal["dense", "pooled"] | None, about(
        "Heads", "Dense heads read the flattened board. Pooled ones score each cell and average the board.",
        section=_NETWORK)] = None

    learning_rate: Annotated[float | None, about(
        "Learning rate", "The peak rate. It falls over the second half of the run.",
        section=_LEARNING, gt=0, le=10, aliases=("lr",), change="live")] = None
    batch_size: Annotated[int | None, about(
        "Batch size", "Positions in each gradient step.",
        section=_LEARNING, ge=8, le=16_384, change="resume")] = None
    value_weight: Annotated[float | None, about(
        "Value weight", "The weight of the value loss, against 1 for the policy's.",
        section=_LEARNING, gt=0, le=100, change="resume")] = None
    td_lambda: Annotated[float | None, about(
        "TD lambda", "1 learns values from results alone. Less mixes in the searches of the next moves.",
        section=_LEARNING, ge=0, le=1, change="resume")] = None
    score_weight: Annotated[float | None, about(
        "Score weight", "The share of a result's value that comes from its margin, where points are counted.",
        section=_LEARNING, ge=0, lt=1)] = None
    replay_positions: Annotated[int | None, about(
        "Replay positions", "The most positions to learn from. The window grows to this as games arrive.",
        section=_LEARNING, ge=2000, le=50_000_000, change="resume")] = None
    max_reuse: Annotated[float, about(
        "Reuse limit", "The learner waits for games rather than draw each position more often than this.",
        section=_LEARNING, gt=0, le=1000, change="resume")] = 16.0

    gate: Annotated[float | None, about(
        "Gate", "The score against the best network that a new one needs to take over self-play. 0: no gate.",
        section=_ARENA, ge=0, lt=1, change="resume")] = None
    arena_games: Annotated[int | None, about(
        "Arena games", "Games in each match, played in pairs with the colours swapped.",
        section=_ARENA, ge=2, le=2000, change="resume")] = None
    arena_share: Annotated[float | None, about(
        "Arena share", "The share of the learner's time that goes to matches.",
        section=_ARENA, gt=0, le=0.9, change="resume")] = None
    kept_checkpoints: Annotated[int, about(
        "Kept checkpoints", "Older ones are thinned to about this many. The best, pinned and forked-from stay.",
        section=_ARENA, ge=4, le=10_000, change="resume")] = 40
    kept_games: Annotated[int, about(
        "Kept games", "Games to keep for browsing, spread over the whole run.",
        section=_ARENA, ge=100, le=1_000_000, change="resume")] = 10_000

    device: Annotated[Literal["auto", "cpu", "cuda", "mps"], about(
        "Device", "Where the network runs. Auto takes a GPU if there is one.",
        section=_MACHINE, common=True, change="resume")] = "auto"
    inference: Annotated[Literal["auto", "int8", "float32", "torch"], about(
        "Inference", "How actors run the network. Auto: torch on a GPU, else int8 where the CPU has VNNI.",
        section=_MACHINE, change="resume")] = "auto"
    parallel_games: Annotated[int | None, about(
        "Parallel games", "Games that each actor plays in step, which is its batch size.",
        section=_MACHINE, ge=1, le=4096, change="resume")] = None
    n_jobs: Annotated[int | None, about(
        "Cores", "Cores for the learner and the actors together. Empty: all of them.",
        section=_MACHINE, ge=1, le=1024, change="resume")] = None
    random_state: Annotated[int, about(
        "Seed", "Seeds the network and the games. Runs still differ, as actors and learner keep their own pace.",
        section=_MACHINE, ge=0, lt=2**32, aliases=("seed",))] = 0
    # fmt: on

    def problems(self) -> dict[str, str]:
        problems = option_problems(self.game, self.board_size, self.komi)
        if self.channels is not None and self.channels % 16:
            problems["channels"] = f"must be a multiple of 16, not {self.channels}."
        if self.device in ("cuda", "mps") and self.inference in ("int8", "float32"):
            problems["inference"] = f"{self.inference} runs on the CPU. Use auto or torch with {self.device}."
        return problems

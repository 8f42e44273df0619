"""Commands that use a trained player: analyze, match and gtp."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import msgspec
import typer

from ...engines.errors import InputError
from ...experiments import Workspace
from .arguments import AsJson, RunName
from .training import with_consent
from .waiting import waiting

if TYPE_CHECKING:
    from ...experiments.play.networks import LoadedNetwork
    from ...experiments.play.report import NodeReport
    from ...experiments.run import Run

_MOST_SIMULATIONS = 1_000_000

Step = Annotated[int | None, typer.Option(metavar="STEP", min=0, help="Use the checkpoint at this step.")]
Simulations = Annotated[
    int, typer.Option(metavar="N", min=1, max=_MOST_SIMULATIONS, help="Simulations for each position.")
]


def analyze(
    run: RunName,
    moves: Annotated[
        list[str] | None, typer.Option(help='A position, as moves such as "4 4 3". May be repeated.')
    ] = None,
    positions: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A list of moves on each line, or an SGF game.")
    ] = None,
    simulations: Simulations = 800,
    exploration: Annotated[
        float | None, typer.Option(metavar="C", min=0, max=100, help="The weight of priors against values.")
    ] = None,
    at: Step = None,
    tree: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Save one position's search tree as .svg or .json.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Search positions, and print the best moves. Values are for the player to move, from -1 to 1."""
    _, network = _load(run, at)
    from ...experiments.play.position_lists import read_positions
    from ...experiments.play.report import SearchOptions, report_facts
    from ...experiments.play.thinker import Thinker
    from ...experiments.play.tree_files import check_tree_path, save_tree

    game = network.game
    asked = [game.position(text) for text in moves or ([] if positions else [""])]
    asked += read_positions(positions, game) if positions else []
    if tree:
        check_tree_path(tree)
        if len(asked) != 1:
            raise InputError(f"--tree saves the search of one position, and {len(asked)} were given.")
    thinker = Thinker(network, asked[-1], SearchOptions(exploration))
    thinker.check_room(simulations)
    if caveat := network.caveat(asked[-1].game):
        print(caveat, file=sys.stderr)
    for number, position in enumerate(asked, 1):
        with waiting(f"Searching position {number:,} of {len(asked):,}") as say:
            thinker.restart(position)
            while thinker.think_briefly(simulations):
                say(thinker.simulations / simulations)
        report = thinker.report()
        print(
            msgspec.json.encode(report_facts(report)).decode() if as_json else _report_text(report),
            flush=True,
        )
    if tree:
        with waiting(f"Saving {tree.name}"):
            save_tree(thinker, tree)


def _load(name: str, step: int | None) -> tuple["Run", "LoadedNetwork"]:
    """Call this before importing what needs numba, so that the import too is behind the sign."""
    run = Workspace().run(name)
    return run, with_consent(run, lambda: _ready_network(run, step))


def _ready_network(run: "Run", step: int | None) -> "LoadedNetwork":
    with waiting("Loading the network. The first time, its search is compiled"):
        from ...experiments.play.networks import open_network, warm_up

        return warm_up(open_network(run, step))


def _report_text(report: "NodeReport") -> str:
    from ...experiments.play.positions import board_text, result_text

    position, game = report.position, report.position.game
    if report.best is None:
        return f"{board_text(position)}\n\n{result_text(position)}.\n"
    lines = [
        f"{board_text(position)}\n",
        f"{game.player_name(position.player)} to move: best {game.move_text(report.best)}, "
        f"value {report.value:+.3f}",
        f"{'move':>6} {'visits':>8} {'prior':>7} {'value':>7}  line",
    ]
    for row in [row for row in report.rows if row.visits or row.move == report.best][:10]:
        line = " ".join(map(game.move_text, row.line[:12]))
        lines.append(
            f"{game.move_text(row.move):>6} {row.visits:>8} {row.prior:>7.1%} {row.value:>+7.3f}  {line}"
        )
    return "\n".join(lines) + "\n"


def match(
    run: RunName,
    opponent: Annotated[
        str, typer.Argument(help='RUN, RUN@STEP, @STEP, random, rollout, rollout:N, or "gtp:COMMAND".')
    ],
    games: Annotated[int, typer.Option(metavar="N", min=1, max=100_000, help="Games to play.")] = 20,
    simulations: Simulations = 400,
    opponent_simulations: Annotated[
        int | None,
        typer.Option(metavar="N", min=1, max=_MOST_SIMULATIONS, help="For a checkpoint. Default: the same."),
    ] = None,
    at: Step = None,
    seed: Annotated[int, typer.Option(min=0, help="Seeds the openings.")] = 0,
    jobs: Annotated[int, typer.Option(metavar="N", min=1, max=256, help="Games to play at once.")] = 1,
    sgf: Annotated[Path | None, typer.Option(metavar="DIR", help="Save each game of Go here.")] = None,
    as_json: AsJson = False,
) -> None:
    """Play a checkpoint against another, a rollout player or a GTP program. Colours alternate."""
    ours, network = _load(run, at)
    from ...experiments.play.match import game_text, match_facts, match_text, play_games, save_game
    from ...experiments.play.players import contender_named, network_contender

    player = network_contender(ours, network, simulations)
    rival = contender_named(opponent, ours, network, opponent_simulations or simulations)
    if sgf:
        if network.game.name != "go":
            raise InputError(f"--sgf saves games of Go, and {player.name} plays {network.game.title}.")
        sgf.mkdir(parents=True, exist_ok=True)
    played = []
    try:
        with waiting(f"{player.name} against {rival.name}") as say:

            def progress(number: int, moves: int) -> None:
                say(f"Game {number:,} of {games:,} against {rival.name}, move {moves}")

            for game in play_games(network.game, player, rival, games, seed, jobs, progress):
                played.append(game)
                print(f"{len(played)}/{games}  {game_text(game)}", file=sys.stderr, flush=True)
                if sgf:
                    save_game(game, sgf)
    finally:
        # After Ctrl-C or an opponent's crash, the games so far still have a result.
        if played:
            print(msgspec.json.encode(match_facts(played)).decode() if as_json else match_text(played))


def pin(
    run: RunName,
    steps: Annotated[list[int] | None, typer.Argument(metavar="STEP", help="Default: the newest.")] = None,
    remove: Annotated[bool, typer.Option("--remove", help="Let them be thinned again.")] = False,
) -> None:
    """Keep checkpoints from being thinned, and print all the pinned steps."""
    from ...experiments.selfplay.networks import Networks

    found = Workspace().run(run)
    if found.record.kind != "selfplay":
        raise InputError(f"{found.record.name} is not a self-play run. Its model holds every step.")
    networks = Networks(found.folder)
    kept = networks.steps()
    if absent := [step for step in steps or () if step not in kept]:
        raise InputError(f"Step {absent[0]} has no checkpoint. These have: {', '.join(map(str, kept))}.")
    for step in steps or [networks.nearest()]:
        (networks.unpin if remove else networks.pin)(step)
    print(*networks.pinned())


def gtp(
    run: RunName,
    simulations: Simulations = 800,
    at: Step = None,
    resign: Annotated[bool, typer.Option(help="Give up hopeless games.")] = True,
    report_version: Annotated[
        str | None, typer.Option(metavar="TEXT", help="The answer to `version`. Lizzie warns below 0.15.")
    ] = None,
) -> None:
    """Be a GTP engine on standard input and output, with lz-analyze for Sabaki and Lizzie."""
    from ...experiments.control import UntrustedCodeError

    ours = Workspace().run(run)
    # Sabaki and Lizzie show standard error in their consoles.
    print(f"Loading {ours.record.name}. The first time, its search is compiled.", file=sys.stderr, flush=True)
    try:
        network = _ready_network(ours, at)
    except UntrustedCodeError as error:
        # Standard input belongs to the controller, so nobody can be asked here.
        raise InputError(f"{error} To allow it, run `sapwood analyze` on this run once.") from None
    from ...experiments.play.gtp_engine import GtpEngine
    from ...experiments.play.gtp_server import serve

    engine, game = GtpEngine(network, simulations, resign=resign, version=report_version), network.game
    komi = "" if game.komi is None else f" with komi {game.komi:g}"
    print(
        f"Ready: step {network.step}, for {game.title} on {game.columns}x{game.rows}{komi}.", file=sys.stderr
    )
    # Unbuffered, because Python aborts at exit if a thread still waits on sys.stdin's buffer.
    serve(engine.commands, open(sys.stdin.fileno(), "rb", 0, closefd=False), sys.stdout)  # noqa: SIM115

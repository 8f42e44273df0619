import functools

import msgspec
import numpy as np
import pytest

from sapwood.engines.errors import InputError
from sapwood.engines.games.registry import make_game
from sapwood.engines.selfplay.analysis import Analysis
from sapwood.engines.selfplay.encoding import encode_positions
from sapwood.engines.selfplay.inference import CompiledEvaluator
from sapwood.engines.selfplay.players import SearchPlayer
from sapwood.engines.selfplay.search import Search
from sapwood.engines.selfplay.tree import FINISHED, NONE, PROVEN


class Fixed:
    """An evaluator that says the same of every position."""

    def __init__(self, design, logits=0.0, value=0.0):
        self.design, self.logits, self.value = design, logits, value

    def evaluate(self, batch, rows):
        batch.outputs[rows, :-2], batch.outputs[rows, -2] = self.logits, self.value


def check_tree(analysis):
    nodes = analysis.nodes
    assert not nodes["pending"].any()
    below = np.bincount(nodes["parent"][1:], nodes["visits"][1:], len(nodes))
    inner = nodes["edge_count"] > 0
    assert np.array_equal(nodes["visits"][inner], below[inner] + 1)
    sums = np.bincount(nodes["parent"][1:], nodes["total"][1:], len(nodes))
    assert nodes["total"][inner] == pytest.approx((nodes["estimate"] - sums)[inner], abs=1e-6)
    edges = analysis.edges[nodes["first_edge"][nodes["parent"][1:]] + nodes["branch"][1:]]
    assert np.array_equal(edges["child"], np.arange(1, len(nodes)))
    assert np.array_equal(edges["move"], nodes["move"][1:])
    tried = np.bincount(nodes["parent"][1:], edges["prior"], len(nodes))
    assert nodes["tried_prior"][inner] == pytest.approx(tried[inner], abs=1e-5)


@pytest.mark.parametrize("leaves", [1, 8])
@pytest.mark.parametrize(
    "settings", [{"game": "connect4"}, {"game": "go", "board_size": 5}], ids=["connect4", "go"]
)
def test_visits_add_up_as_subtrees_are_reused_through_a_game(untrained, settings, leaves):
    game, _, checkpoint = untrained(**settings)
    analysis = Analysis(CompiledEvaluator(checkpoint), game.start(), leaves=leaves)
    reused = 0
    while not analysis.position.finished and len(analysis.position.moves) < 60:
        before = analysis.simulations
        analysis.think(150)
        assert analysis.simulations == before + 150 == analysis.children().visits.sum()
        check_tree(analysis)
        deepest = int(analysis.nodes["ply"].argmax())
        assert np.array_equal(analysis.search.forest.states[0, deepest], analysis.position_at(deepest).state)
        analysis.advance(analysis.best_move())
        reused += analysis.simulations
    assert reused > 150


def test_stepping_builds_the_same_tree_and_takes_the_best_sum_of_terms(untrained):
    game, _, checkpoint = untrained(game="connect4")
    whole, stepped = (
        Analysis(CompiledEvaluator(checkpoint), game.position("44"), leaves=4) for _ in range(2)
    )
    whole.think(200)
    while (left := 200 - stepped.simulations) > 0:
        paths = []
        while len(paths) < left:
            children = stepped.children()
            assert children.virtual_loss.sum() == len(paths)
            if (path := stepped.select()) is None:
                break
            best = np.argmax(children.selection_value + children.exploration)
            assert stepped.nodes["move"][path[1]] == children.move[best]
            paths.append(path)
        stepped.evaluate()
        stepped.back_up()
    for field in ("visits", "total", "move", "parent"):
        assert np.array_equal(whole.nodes[field], stepped.nodes[field])


def test_virtual_loss_steers_leaves_apart(planned):
    game, _, design = planned(game="connect4")
    analysis = Analysis(Fixed(design), game.start(), leaves=7)
    assert len({analysis.select()[-1] for _ in range(7)}) == 7
    assert analysis.select() is None


def test_proofs_agree_with_minimax_and_a_draw_is_zero(planned, random_positions):
    game, _, design = planned(game="tictactoe", game_knowledge=False)

    @functools.cache
    def minimax(board, player):
        position = game.setup(np.frombuffer(board, np.int8), player)
        if position.finished:
            return position.result * player
        return max(-minimax(position.play(move).board.tobytes(), -player) for move in position.legal_moves)

    values = set()
    for position in random_positions(game, 60):
        if len(position.moves) >= 4:
            analysis = Analysis(Fixed(design, value=0.3), position, exploration=30)
            analysis.think(1500)
            expected = minimax(position.board.tobytes(), position.player)
            after = position.play(analysis.best_move())
            assert analysis.nodes["status"][0] == PROVEN
            assert analysis.value() == expected == -minimax(after.board.tobytes(), after.player)
            values.add(expected)
    assert values == {-1, 0, 1}


def test_foresight_agrees_with_two_moves_of_play(planned, random_positions):
    game, _, design = planned(game="connect4")

    def wins(position):
        return [move for move in position.legal_moves if position.play(move).result == position.player]

    for position in random_positions(game, 300):
        safe = [move for move in position.legal_moves if not wins(position.play(move))]
        searched = Analysis(Fixed(design), position).children().move.tolist()
        assert searched == (wins(position) or safe or searched)


def test_a_reused_root_whose_result_was_foreseen_still_has_a_move(planned):
    game, _, design = planned(game="connect4")
    analysis = Analysis(Fixed(design), game.position("4455"))
    analysis.think(100)
    assert analysis.value() == 1
    while not analysis.position.finished:
        analysis.advance(analysis.best_move())
    assert analysis.position.result == 1
    with pytest.raises(InputError, match="game is over"):
        analysis.think(1)


def test_all_the_prior_on_an_illegal_move_leaves_the_legal_ones_equal(planned):
    game, _, design = planned(game="connect4")
    logits = np.array([1e30, *[-1e30] * 6])
    children = Analysis(Fixed(design, logits), game.position("111111")).children()
    assert children.move.tolist() == [1, 2, 3, 4, 5, 6]
    assert children.prior == pytest.approx(1 / 6)


@pytest.mark.parametrize("output", [{"logits": np.nan}, {"value": np.nan}])
def test_nan_from_the_network_is_an_error(planned, output):
    game, _, design = planned(game="connect4")
    with pytest.raises(InputError, match="not numbers"):
        Analysis(Fixed(design, **output), game.start())


def test_a_move_that_knowledge_skips_can_be_forced(planned):
    game, _, design = planned(game="go", board_size=5)
    analysis = Analysis(Fixed(design), game.start())
    analysis.think(40)
    assert game.pass_move not in analysis.children().move
    analysis.think(25, force=game.pass_move)
    assert analysis.children().visits[-1] == 25
    check_tree(analysis)
    with pytest.raises(InputError, match="not legal"):
        Analysis(Fixed(design), game.position("C3")).think(1, force=game.parse_move("C3"))


def test_superko_holds_along_the_search_path(planned):
    """On a 2x2 board almost every line repeats, at every length of cycle."""
    from sapwood.engines.games.go import Go

    game = Go(2, 0.5)
    design = planned(game="go", game_knowledge=False)[2]
    design = msgspec.structs.replace(design, rows=2, columns=2, moves=tuple("abcde"))
    game.max_moves = 60
    analysis = Analysis(Fixed(design), game.position("A1 B2 A2"))
    analysis.think(3000)
    nodes, boards = analysis.nodes, analysis.search.forest.states[0, :, :4]
    earlier = {game.position(analysis.position.moves[:count]).board.tobytes() for count in range(3)}
    assert nodes["ply"].max() > 12
    for node in np.flatnonzero((nodes["move"] != game.pass_move) & (nodes["parent"] != NONE)):
        assert boards[node].tobytes() not in earlier | {boards[i].tobytes() for i in analysis.path(node)[:-1]}


def test_lines_end_at_the_move_cap(planned):
    game, _, design = planned(game="go", board_size=5)
    search = Search(game, Fixed(design), capacity=300)
    search.plant(0, game.start(), 299, last_ply=2)
    while search.step():
        pass
    nodes = search.forest.nodes[0, : search.forest.trees["node_count"][0]]
    assert np.array_equal(nodes["ply"] == 2, nodes["status"] == FINISHED)
    assert nodes["ply"].max() == 2


def test_trees_in_a_batch_are_independent(untrained, random_positions):
    game, _, checkpoint = untrained(game="connect4")
    evaluator, positions = CompiledEvaluator(checkpoint), random_positions(game, 20)
    for position, choice in zip(positions, SearchPlayer(evaluator, 60).choose(positions), strict=True):
        analysis = Analysis(evaluator, position)
        analysis.think(60)
        assert choice == (analysis.best_move(), analysis.value())


def test_the_cache_answers_for_every_symmetry_until_the_weights_change(untrained):
    game, _, checkpoint = untrained(game="go", board_size=5)
    search = Search(game, CompiledEvaluator(checkpoint), cache_bytes=1 << 20)
    moves, answers = game.parse_moves("B1 C4 E2"), []
    for move_map in game.symmetries[1]:
        search.plant(0, game.position(move_map[moves].tolist()), 1)
        search.step()
        answers.append(search.batch.outputs[0, move_map])
    assert search.evaluations == 1
    assert np.array_equal(answers, [answers[0]] * 8)
    search.use(search.evaluator)
    search.plant(0, game.position(moves), 1)
    search.step()
    assert search.evaluations == 2


def test_history_planes_hold_the_last_eight_boards_in_and_out_of_the_tree(planned, random_positions):
    game, _, design = planned(game="go", board_size=5, recipe="alphago-zero")
    positions = random_positions(game, 12)
    analysis = Analysis(Fixed(design), positions[-2])
    analysis.think(1, force=positions[-1].moves[-1])
    planes, player = analysis.search.batch.planes[0], positions[-1].player
    assert len(design.planes) == 18
    assert np.array_equal(planes, encode_positions(positions[-1:], design)[0])
    for age in range(8):
        assert np.array_equal(planes[:, 2 * age], positions[-1 - age].board.ravel() == player)
        assert np.array_equal(planes[:, 2 * age + 1], positions[-1 - age].board.ravel() == -player)
    assert planes[0, 16:18].tolist() == [player == 1, player == -1]


def test_another_board_size_is_refused(planned):
    with pytest.raises(InputError, match="9x9 board, not Go on 13x13"):
        Analysis(Fixed(planned(game="go")[2]), make_game("go", 13).start())


def test_flat_priors_on_a_large_board_do_not_make_one_long_line(planned):
    game, _, design = planned(game="go", board_size=19)
    analysis = Analysis(Fixed(design), game.start())
    analysis.think(200)
    assert np.count_nonzero(analysis.children().visits) >= 10
    assert analysis.nodes["ply"].max() < 20

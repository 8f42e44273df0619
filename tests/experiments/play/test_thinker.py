import numpy as np
import pytest

from sapwood.engines.errors import InputError
from sapwood.engines.games.go import Go
from sapwood.engines.selfplay.analysis import Analysis, judge
from sapwood.engines.selfplay.inference import CompiledEvaluator
from sapwood.experiments.play.report import SearchOptions, count_text, expected_result
from sapwood.experiments.play.thinker import Thinker


def test_a_report_holds_the_engines_own_numbers(connect4):
    position = connect4.game.position("4 4 3")
    engine = Analysis(CompiledEvaluator(connect4.checkpoint), position)
    engine.think(300)
    thinker = Thinker(connect4, position)
    thinker.think(300)
    report, children = thinker.report(), engine.children()
    assert (report.best, report.value, report.visits) == (engine.best_move(), engine.value(), 301)
    assert report.line == tuple(engine.nodes["move"][engine.best_line()])
    for index, move in enumerate(children.move):
        row = report.row(move)
        assert (row.visits, row.prior) == (children.visits[index], children.prior[index])
        assert (row.value, row.exploration) == (children.value[index], children.exploration[index])


@pytest.mark.parametrize("leaves", [1, 8])
def test_visits_add_up_and_no_virtual_loss_is_left(go, leaves):
    thinker = Thinker(go, go.game.position("C3"), SearchOptions(leaves=leaves))
    thinker.think(250)
    paths = [()]
    for path in paths:
        report = thinker.report(path)
        assert not report.rows or report.visits == 1 + sum(row.visits for row in report.rows)
        assert not any(row.virtual_loss for row in report.rows)
        paths += [(*path, row.move) for row in report.rows if row.visits]
    assert len(paths) == len(thinker.analysis.nodes) > 200


def test_the_highest_score_is_searched_next(connect4):
    thinker = Thinker(connect4, connect4.game.start())
    for done in range(40):
        expected = max(sorted(thinker.report().rows, key=lambda row: row.move), key=lambda row: row.score)
        thinker.think(done + 1)
        assert thinker.report().row(expected.move).visits == expected.visits + 1


def test_values_are_for_the_player_to_move(connect4):
    thinker = Thinker(connect4, connect4.game.position("4 4 5 5"))
    thinker.think(3000)
    report = thinker.report()
    assert (report.value, report.proven, report.first_player_value) == (1, 1, 1)
    assert connect4.game.move_text(report.best) in "36"
    reply = thinker.report((report.best,))
    assert (reply.value, reply.proven, reply.first_player_value) == (-1, -1, 1)


def test_ownership_is_turned_to_the_first_players_side(go):
    position = go.game.position("C3")
    own = judge(CompiledEvaluator(go.checkpoint), [position])[0]
    report = Thinker(go, position).report()
    assert np.array_equal(report.ownership, -own.ownership)
    assert (report.lead, report.network_value) == (-own.score, own.value)


def test_following_a_game_keeps_the_subtree_and_an_undo_does_not(go):
    thinker = Thinker(go, start := go.game.start())
    thinker.think(400)
    first, second = thinker.report().line[:2]
    visits = thinker.report((first, second)).visits
    thinker.follow(start.play(first).play(second))
    assert thinker.report().visits == visits > 1
    thinker.follow(start.play(first))
    assert (thinker.simulations, thinker.position.moves) == (0, (first,))


def test_a_finished_game_has_a_result_and_no_moves(connect4):
    thinker = Thinker(connect4, connect4.game.position("1212121"))
    thinker.think(10)
    assert (thinker.report().best, thinker.report().value) == (None, -1)


def test_another_board_or_too_large_a_tree_is_refused(go):
    with pytest.raises(InputError, match=r"9×9 board.*trained on Go on 5×5"):
        Thinker(go, Go(9).start())
    with pytest.raises(InputError, match="at most"):
        Thinker(go, go.game.start()).think(10**9)


def test_counts_fit_on_a_stone():
    counts = [999, 1000, 9949, 9960, 999_400, 999_600, 2_500_000]
    assert list(map(count_text, counts)) == ["999", "1.0k", "9.9k", "10k", "999k", "1.0M", "2.5M"]


def test_a_win_by_half_a_point_is_a_whole_win(go):
    # Black has three columns and White two, with a komi of 4.5.
    position = Go(5, 4.5).position("C1 D1 C2 D2 C3 D3 C4 D4 C5 D5 A3 pass")
    position.game.name = "go"
    thinker = Thinker(go, position)
    thinker.analysis.think(1, force=position.game.pass_move)
    row = thinker.report().row(position.game.pass_move)
    assert (row.value, row.result) == (pytest.approx(0.63, abs=0.01), 1)
    assert thinker.report((row.move,)).first_player_value == 1


def test_the_margins_share_of_a_value_does_not_pull_the_result_toward_even(go, connect4):
    weight = go.checkpoint.design.score_weight
    assert expected_result(0.1 * (1 - weight), weight) == pytest.approx(0.1, abs=1e-3)
    results = [expected_result(value, weight) for value in np.linspace(-1, 1, 41)]
    assert results == sorted(set(results)) == pytest.approx([-result for result in results[::-1]])
    for network in (go, connect4):
        thinker = Thinker(network, network.game.start())
        thinker.think(50)
        for each in (thinker.report(), thinker.report().rows[0]):
            assert abs(each.result) > abs(each.value) if network is go else each.result == each.value

import numpy as np
import pytest
from PySide6.QtCore import Qt

from sapwood.app.games.view import GamesView
from sapwood.app.run_state import RunState
from sapwood.app.widgets import dialogs
from sapwood.engines.selfplay.records import UNFINISHED, Games
from sapwood.experiments.play.report import expected_result
from sapwood.experiments.play.sgf_records import open_record
from sapwood.experiments.selfplay.games import LIVE_TOPIC


@pytest.fixture
def view(qtbot, until, player_run):
    made = GamesView(RunState(player_run("go", 5)))
    qtbot.addWidget(made, before_close_func=GamesView.shutdown)
    made.resize(990, 520)
    made.show()
    until(lambda: len(made.list.rows))
    return made


def test_filters_choose_games_and_one_replays_and_saves(view, monkeypatch, tmp_path):
    listed = view.list
    assert listed.table.texts("Step") == ["4"] * 4 + ["2"] * 4 + ["0"] * 4
    listed.kind.setCurrentText("Arena")
    listed.steps[1].setValue(2)
    assert (
        listed.table.texts("Played as") == ["White, against random moves", "Black, against random moves"] * 2
    )
    listed.table.selectRow(3)
    span = listed.games.span(listed.rows[3])
    assert view.pane.board.position.moves == tuple(listed.games.moves[span])
    weight = view.network.checkpoint.design.score_weight
    expected = [expected_result(value, weight) for value in listed.games.values[span][::2].tolist()]
    assert [turn.value for turn in view.pane.graph.line[:-1:2]] == expected
    assert not view.grab().isNull()

    monkeypatch.setattr(dialogs.QFileDialog, "getSaveFileName", lambda *_: (str(tmp_path / "game.sgf"), ""))
    view.pane.save_sgf()
    saved = open_record(tmp_path / "game.sgf")
    assert (saved.line()[-1].position.moves, saved.details["white"]) == (
        view.pane.turn.position.moves,
        "random moves",
    )


def test_the_keys_step_and_replay_from_the_list_and_from_the_board(view, qtbot, until):
    view.activateWindow()
    until(view.isActiveWindow)
    last = view.pane.turn.number
    view.list.table.setFocus()
    qtbot.keyClick(view.list.table, Qt.Key.Key_Left)
    view.pane.board.setFocus(Qt.FocusReason.TabFocusReason)
    qtbot.keyClick(view.pane.board, Qt.Key.Key_Left)
    assert view.pane.turn.number == last - 2
    qtbot.keyClick(view.pane.board, Qt.Key.Key_Space)
    until(lambda: view.pane.turn.number == last)


def test_a_live_game_is_followed_until_the_user_steps_back(view):
    def publish(moves, values):
        game = Games.of(lengths=[len(moves)], moves=moves, values=values, endings=UNFINISHED)
        view.state.published.emit(LIVE_TOPIC, game.to_bytes())

    view.live.setChecked(True)
    publish([12, 6], [0, 0.1])
    publish([12, 6, 7], [0, 0.1, -0.7])
    assert view.pane.board.position.moves == (12, 6, 7)
    assert view.title.text().endswith("In progress")
    view.swings[0].click()
    publish([12, 6, 7, 8], [0, 0.1, -0.7, -0.7])
    assert (view.pane.board.position.moves, view.live.isChecked()) == ((12, 6), False)


def test_an_sgf_record_is_given_values_if_the_network_fits_it(view, until, tmp_path):
    (tmp_path / "game.sgf").write_text("(;SZ[5]PB[Ann]PW[Bo];B[cc];W[bb];B[dd])")
    view.open_sgf(tmp_path / "game.sgf")
    until(lambda: view.title.text() == "Ann against Bo" and not view.reviewing.busy)
    assert np.isfinite([turn.value for turn in view.pane.graph.line]).sum() == 4

    (tmp_path / "game.sgf").write_text("(;SZ[13];B[cc];W[bb])")
    view.open_sgf(tmp_path / "game.sgf")
    until(lambda: "can be replayed but not analysed" in view.note.text())
    view.replay.click()
    until(lambda: view.pane.turn.number == 2)
    assert not view.replay.isChecked()


def test_an_opening_is_charted_and_shown_on_the_board(view):
    view.page.set_index(1)
    page = view.openings
    assert sum(map(int, page.table.texts("Games"))) == 6
    page.length.setValue(2)
    page.table.selectRow(0)
    assert view.pane.board.position.moves == page.openings.lines[0]
    assert len(page.plot.item.listDataItems()) == len(page.openings.lines)


def test_any_move_opens_in_search(open_window, player_run, until):
    window = open_window(player_run("connect4").id)
    page = window.run_page
    until(lambda: page.state)
    page.show_tab("Games")
    games = page.views["Games"]
    until(lambda: games.pane.turn and games.pane.turn.number)
    games.pane.step(-3)
    games.search.click()
    search = page.views["Search"]
    assert until(lambda: search.frame).root.position.moves == games.pane.turn.position.moves
    assert len(search.pane.graph.line) == games.pane.turn.number + 4


def test_a_watched_game_gives_way_to_a_stored_one_when_the_run_ends(view, until):
    view.live.setChecked(True)
    game = Games.of(lengths=[1], moves=[12], values=[0], endings=UNFINISHED)
    view.state.published.emit(LIVE_TOPIC, game.to_bytes())
    view.invalidate()
    until(lambda: view.list.table.selected_row == 0)
    assert "Winner" in view.title.text()

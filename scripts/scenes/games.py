"""The Search, Games and Play tabs."""

from typing import Any

from sapwood.app.search.view import STEP
from sapwood.experiments.play.browsing import stored_record
from sapwood.experiments.play.contest import consider
from sapwood.experiments.play.record import record_of
from sapwood.experiments.play.report import SELECT, Moment
from sapwood.experiments.play.swings import biggest_swings


def shoot(studio: Any) -> None:
    go = studio.trained("go-9x9")
    window = studio.window(go, "Games")
    games = window.run_page.views["Games"]
    games.list.table.selectRow(_most_dramatic(games))
    games.pane.go_to(games.pane.graph.swings[0].turn)
    studio.save(window, "games")

    games.pane.go_to(games.pane.graph.line[16])
    games.search.click()
    window.run_page.views["Search"].settings.simulations.setValue(5000)
    studio.save(window, "search")

    connect4 = studio.trained("connect4")
    window = studio.window(connect4, "Search", theme="dark")
    search = window.run_page.views["Search"]
    search.show_record(record_of(search.network.game.position("4 4 3")))
    search.settings.leaves.setValue(4)
    search.mode.set_index(STEP)
    studio.settle()
    search.steps.seek(Moment(4, SELECT))
    studio.until(lambda: not search.searching.busy)
    while (search.frame.step.moment.phase, len(search.frame.step.trails)) != (SELECT, 3):
        search.steps.forward.click()
        studio.until(lambda: not search.searching.busy)
    studio.save(window, "search-steps")

    window = studio.window(connect4, "Search")
    search = window.run_page.views["Search"]
    search.pin.click()
    studio.save(window, "search-learning")

    window = studio.window(studio.trained("othello", minutes=1), "Play", theme="dark")
    play = window.run_page.views["Play"]
    # A workspace that is used again has the last game in it.
    play.resign.click()
    play.new_game.click()
    for _ in range(11):
        position = play.contest.end.position
        move = consider(play.network, position, 30, lambda _: None).best
        play.pane.board.clicked.emit(*position.game.move_cell(position, move))
        studio.until(lambda: not play.thinking.busy)
    play.hint.click()
    studio.save(window, "play")


def _most_dramatic(games: Any) -> int:
    """Of the rows in sight, the game with the largest swings."""

    def drama(row: int) -> float:
        network, listed = games.network, games.list
        weight = network.checkpoint.design.score_weight
        line = stored_record(listed.games, listed.rows[row], network.game, weight).past()
        return sum(abs(swing.change) for swing in biggest_swings(line))

    return max(range(min(15, len(games.list.rows))), key=drama)

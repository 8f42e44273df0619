import pytest

from sapwood.experiments.play.playback import Playback
from sapwood.experiments.play.report import BACK_UP, EVALUATE, EXPAND, SELECT, Moment, SearchOptions
from sapwood.experiments.play.thinker import Thinker


def tree(thinker):
    nodes = thinker.analysis.nodes
    return [nodes[name].tolist() for name in ("parent", "move", "visits", "total", "pending", "status")]


def steps(playback):
    while following := playback.step().next:
        playback.seek(following)
        yield playback.step()


@pytest.mark.parametrize(("moves", "leaves"), [("", 1), ("", 5), ("4 4 5 5", 3), ("4 4 4 4 4 4 3 3", 32)])
def test_the_replay_ends_in_the_tree_of_a_plain_search(connect4, moves, leaves):
    subject = connect4, connect4.game.position(moves), SearchOptions(leaves=leaves)
    thinker, stepped, jumped = Thinker(*subject), Playback(*subject, 75), Playback(*subject, 75)
    thinker.think(75)
    seen = list(steps(stepped))
    jumped.seek(Moment(999, SELECT))
    assert tree(stepped.thinker) == tree(jumped.thinker) == tree(thinker)
    assert [step.moment.simulation for step in seen if step.moment.phase == SELECT] == list(range(1, 76))
    assert [step.previous for step in seen[1:]] == [step.moment for step in seen[:-1]]
    assert all(step.explanation for step in seen)
    jumped.seek(seen[-40].moment)
    assert jumped.step() == seen[-40]


def test_each_choice_is_shown_with_the_scores_that_made_it(go):
    playback = Playback(go, go.game.start(), SearchOptions(leaves=4), 60)
    for step in steps(playback):
        if step.moment.phase == SELECT:
            trail = step.trails[-1]
            for depth, (move, reason) in enumerate(zip(trail, step.explanation, strict=True)):
                report = playback.thinker.report(trail[:depth])
                assert report.row(move).score == max(row.score for row in report.rows)
                assert reason.startswith(f"{go.game.players[depth % 2]} takes {go.game.move_text(move)}")
                assert f"= {report.row(move).score:+.3f}" in reason


def test_virtual_loss_steers_a_batch_apart_and_is_then_lifted(connect4):
    playback = Playback(connect4, connect4.game.start(), SearchOptions(leaves=3), 30)

    def virtual_losses(moment):
        playback.seek(moment)
        return sorted(row.virtual_loss for row in playback.thinker.report().rows if row.virtual_loss)

    assert virtual_losses(Moment(1, EXPAND)) == virtual_losses(Moment(2, SELECT)) == [1]
    assert "Virtual loss lowers" in playback.step().explanation[0]
    assert virtual_losses(Moment(2, EVALUATE)) == [1, 1, 1]
    assert playback.moment == Moment(3, EVALUATE)
    said = playback.step()
    assert virtual_losses(Moment(3, BACK_UP)) == []
    for (move,), line in zip(said.trails, said.explanation, strict=True):
        assert f"the network says {playback.thinker.report().row(move).value:+.3f} for Red" in line

import zipfile

from sapwood.experiments.archive import write_archive
from sapwood.experiments.play.kept_work import keep_study, kept_study
from sapwood.experiments.play.networks import open_network
from sapwood.experiments.play.record import record_of
from sapwood.experiments.play.sgf_records import open_record


def shape(turn):
    position = turn.position
    facts = (
        turn.label(),
        turn.comment,
        turn.value,
        position.player,
        position.board.tolist(),
        position.legal_moves,
    )
    return facts, [shape(child) for child in turn.children]


def test_any_record_comes_back_as_it_was_and_stays_out_of_archives(player_run, tmp_path):
    run = player_run("go", 5)
    # Another size and komi, a suicide, play after two passes, one side moving twice, and a set-up.
    (tmp_path / "game.sgf").write_text(
        "(;SZ[7]KM[0]BR[3d]AB[ca][bb][ab]AW[aa](;W[ba];B[];W[];B[ee];B[ff]C[why])(;AE[aa]PL[W];W[ee]))"
    )
    first = open_record(tmp_path / "game.sgf")
    first.value = 0.25
    keep_study(run, first.children[1])
    turn = kept_study(run, open_network(run).game)
    assert (turn.parent.children.index(turn), shape(turn.parent)) == (1, shape(first))
    assert (turn.parent.details, turn.position.game.komi) == ({"black_rank": "3d"}, 0)

    write_archive(run, tmp_path / "run.zip", lambda _: None)
    with zipfile.ZipFile(tmp_path / "run.zip") as archive:
        assert not [name for name in archive.namelist() if "search" in name]


def test_work_that_no_longer_fits_the_rules_is_given_up(player_run, caplog):
    run = player_run("connect4")
    game = open_network(run).game
    assert kept_study(run, game) is None
    keep_study(run, record_of(game.position("4")))
    path = run.folder / ".search.json"
    for damaged in (path.read_text().replace("[0,3,", "[0,9,"), ""):
        path.write_text(damaged)
        assert kept_study(run, game) is None
    assert caplog.text.count("was not restored") == 2

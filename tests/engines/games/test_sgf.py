import pytest
from hypothesis import given
from hypothesis import strategies as st

from sapwood.engines.errors import InputError
from sapwood.engines.games import sgf
from sapwood.engines.games.sgf import SgfGame, SgfNode, parse_sgf, read_sgf, sgf_text, write_sgf


def main_line(game):
    nodes = [game.root]
    while nodes[-1].children:
        nodes.append(nodes[-1].children[0])
    return nodes


def test_cells_count_from_the_top_left_and_both_pass_spellings_pass():
    game = parse_sgf("(;SZ[9]KM[6.5];B[ca];W[];B[tt])")
    assert (game.size, game.komi) == (9, 6.5)
    assert [(node.mover, node.cell) for node in main_line(game)[1:]] == [(1, (0, 2)), (-1, None), (1, None)]


def test_a_handicap_may_be_set_after_the_root_and_as_a_rectangle():
    game = parse_sgf("(;FF[3]SZ[9:9]HA[3]KM[];AddBlack[aa:ab][cc]PL[W];W[dd]AE[cc])")
    _, handicap, move = main_line(game)
    assert handicap.stones == {(0, 0): 1, (1, 0): 1, (2, 2): 1}
    assert handicap.to_move == -1
    assert move.stones == {(2, 2): 0}
    assert game.komi is None


def test_variations_keep_their_order():
    game = parse_sgf("(;SZ[9];B[aa](;W[bb];B[cc])(;W[dd]))")
    assert [child.cell for child in game.root.children[0].children] == [(1, 1), (3, 3)]


@pytest.mark.parametrize(
    ("encoding", "header"),
    [("utf-8", ""), ("utf-8-sig", "CA[UTF-8]"), ("utf-16", "CA[UTF16LE]"), ("shift_jis", "CA[Shift_JIS]")],
)
def test_text_is_read_in_the_files_encoding(tmp_path, encoding, header):
    # In Shift JIS the second byte of 表 is a backslash, which would escape the closing bracket.
    (tmp_path / "game.sgf").write_bytes(f"(;{header}SZ[9]PB[木谷実];B[aa]C[代表];W[bb])".encode(encoding))
    game = read_sgf(tmp_path / "game.sgf")
    assert game.details == {"black": "木谷実"}
    assert [node.comment for node in main_line(game)] == ["", "代表", ""]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no SGF data"),
        ("(;SZ[9];B[aa]", "unexpected end"),
        ("(;GM[2]SZ[8])", "other than Go"),
        ("(;SZ[9:13])", "only square"),
        ("(;SZ[9];B[kk])", r"B\[kk\] does not fit a 9×9 board"),
        ("(;KM[nan])", "komi"),
        ("(;CA[klingon])", "klingon"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(tmp_path, text, cause):
    (tmp_path / "bad.sgf").write_text(text)
    with pytest.raises(InputError, match=f"bad.sgf.*{cause}"):
        read_sgf(tmp_path / "bad.sgf")


def test_undeclared_utf8_is_read_even_far_into_a_file(tmp_path):
    (tmp_path / "game.sgf").write_bytes(f"(;GC[{'a' * 300_000}]PB[Łódź])".encode())
    assert read_sgf(tmp_path / "game.sgf").details["black"] == "Łódź"


def test_a_huge_file_is_refused(tmp_path):
    (tmp_path / "all.sgf").write_bytes(b"(;)" * (sgf.LARGEST_FILE // 3 + 1))
    with pytest.raises(InputError, match="over 4 MB"):
        read_sgf(tmp_path / "all.sgf")


def test_a_long_record_needs_no_recursion():
    assert len(main_line(parse_sgf(sgf_text(parse_sgf("(;" + ";B[];W[]" * 1500 + ")"))))) == 3001


@given(
    st.lists(st.none() | st.tuples(st.integers(0, 8), st.integers(0, 8)), max_size=12),
    st.text("a]\\[;)é碁:", min_size=1),
)
def test_what_is_written_reads_back(tmp_path_factory, cells, words):
    node = root = SgfNode(stones={(0, 1): 1, (8, 8): -1}, to_move=-1, comment=words)
    for turn, cell in enumerate(cells):
        node.children.append(node := SgfNode(mover=1 if turn % 2 else -1, cell=cell))
    path = tmp_path_factory.mktemp("sgf") / "game.sgf"
    write_sgf(SgfGame(9, -0.5, root, {"white": words}), path)
    game = read_sgf(path)
    first, *moves = main_line(game)
    assert (game.komi, game.details) == (-0.5, {"white": words})
    assert (first.stones, first.to_move, first.comment) == (root.stones, -1, words)
    assert [move.cell for move in moves] == cells

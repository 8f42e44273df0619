import copy
from dataclasses import replace

import numpy as np
import pytest
import torch

from sapwood.engines.errors import InputError
from sapwood.engines.selfplay.analysis import judge
from sapwood.engines.selfplay.checkpoint import read_checkpoint, write_checkpoint
from sapwood.engines.selfplay.encoding import encode_positions, encoding_of, input_planes
from sapwood.engines.selfplay.fused_norm import norm_and_activate
from sapwood.engines.selfplay.inference import CompiledEvaluator, make_evaluator
from sapwood.engines.selfplay.network import Network, choose_device
from sapwood.engines.selfplay.tower import available_instructions
from sapwood.engines.selfplay.tree import make_batch

SHAPES = [
    {"game": "connect4"},
    {"game": "go", "blocks": 2, "channels": 48},
    {"game": "go", "board_size": 19, "blocks": 1, "channels": 64},
    {"game": "go", "board_size": 5, "recipe": "alphago-zero", "channels": 16},
]


@pytest.mark.parametrize("settings", SHAPES, ids=lambda settings: "-".join(map(str, settings.values())))
def test_every_path_agrees_with_the_torch_network(untrained, random_positions, settings):
    game, _, checkpoint = untrained(**settings)
    design, positions = checkpoint.design, random_positions(game, 48)
    with torch.no_grad():
        *heads, _ = Network.from_checkpoint(checkpoint)(torch.tensor(input_planes(positions, design)))
    expected = torch.column_stack(heads).numpy()
    compiled = [CompiledEvaluator(checkpoint, instructions) for instructions in available_instructions()]
    for evaluator in [*compiled, make_evaluator(checkpoint, "torch")]:
        batch = make_batch(len(positions), encoding_of(game, design), game.move_count)
        batch.planes[:] = encode_positions(positions, design)
        evaluator.evaluate(batch, np.arange(1, len(positions)))
        assert not batch.outputs[0].any()
        # Eight bits lose about 1% a layer. Floats differ only in the order of their sums.
        tolerance = 0.04 if evaluator in compiled and evaluator.instructions.quantised else 1e-5
        for part in (np.s_[1:, :-2], np.s_[1:, -2], np.s_[1:, -1]):
            error = np.abs(batch.outputs[part] - expected[part]).mean()
            assert error < tolerance * (np.abs(expected[part]).mean() + 0.1)


def test_a_judgement_masks_illegal_moves_and_gives_ownership(untrained, random_positions):
    game, _, checkpoint = untrained(game="go", board_size=5)
    position = random_positions(game, 12)[-1]
    [judgement] = judge(make_evaluator(checkpoint, "float32"), [position])
    with torch.no_grad():
        outputs = Network.from_checkpoint(checkpoint)(
            torch.tensor(input_planes([position], checkpoint.design))
        )
    assert np.flatnonzero(judgement.priors).tolist() == position.legal_moves
    assert judgement.priors.sum() == pytest.approx(1)
    assert judgement.ownership.ravel() == pytest.approx((2 * outputs[3][0].sigmoid() - 1).numpy(), abs=1e-5)


@pytest.mark.parametrize("with_residual", [False, True])
def test_the_fused_norm_trains_as_torch_does(with_residual):
    torch.manual_seed(0)
    board = (2 * torch.randn(32, 16, 6, 7) + 1).bfloat16().contiguous(memory_format=torch.channels_last)
    residual, gradient = torch.randn_like(board), torch.randn(board.shape).bfloat16()
    norm = torch.nn.BatchNorm2d(16)
    torch.nn.init.normal_(norm.weight)
    twin, inputs = (
        copy.deepcopy(norm),
        [board.requires_grad_(), residual.requires_grad_()][: 1 + with_residual],
    )
    ours = norm_and_activate(board, norm, residual if with_residual else None)
    theirs = (twin(board.float()) + residual.float() * with_residual).relu()
    found = ours, norm.running_mean, norm.running_var
    found += torch.autograd.grad(ours, [*inputs, norm.weight, norm.bias], gradient)
    expected = theirs, twin.running_mean, twin.running_var
    expected += torch.autograd.grad(theirs, [*inputs, twin.weight, twin.bias], gradient.float())
    for mine, reference in zip(found, expected, strict=True):
        # bfloat16 has eight bits of precision.
        torch.testing.assert_close(mine.float(), reference.float(), rtol=2**-7, atol=1e-3)


def test_weights_that_are_not_numbers_are_refused(untrained):
    _, _, checkpoint = untrained(game="connect4")
    checkpoint.weights["tower.1.convolution.weight"][0, 0, 0, 0] = np.nan
    with pytest.raises(InputError, match="not numbers"):
        CompiledEvaluator(checkpoint)


@pytest.mark.skipif(torch.cuda.is_available(), reason="there is a GPU")
def test_a_missing_gpu_is_named():
    with pytest.raises(InputError, match="no cuda device"):
        choose_device("cuda")


def test_a_checkpoint_file_reads_back_and_damage_is_noticed(untrained, tmp_path):
    _, _, checkpoint = untrained(game="connect4")
    path = tmp_path / "network.sapwood"
    write_checkpoint(replace(checkpoint, step=7), path)
    again, content = read_checkpoint(path), path.read_bytes()
    assert (again.design, again.step) == (checkpoint.design, 7)
    assert all(np.array_equal(again.weights[name], array) for name, array in checkpoint.weights.items())
    flipped = content[:-9] + bytes([content[-9] ^ 1]) + content[-8:]
    for damaged in (
        b"",
        content[:40],
        content[:-1],
        flipped,
        content.replace(b'blocks\\":3', b'blocks\\":4'),
    ):
        path.write_bytes(damaged)
        with pytest.raises(InputError, match="damaged"):
            read_checkpoint(path)
    path.write_bytes(content.replace(b'"version":"1"', b'"version":"2"'))
    with pytest.raises(InputError, match="newer version"):
        read_checkpoint(path)


def test_connect_four_planes_mark_what_their_names_say(planned):
    game, _, design = planned(game="connect4")
    random, position = np.random.default_rng(0), game.start()
    lines = [
        [(row + step * down, column + step * across) for step in range(4)]
        for row, column in np.ndindex(6, 7)
        for down, across in ((0, 1), (1, 0), (1, 1), (1, -1))
        if row + 3 * down < 6 and 0 <= column + 3 * across < 7
    ]
    for _ in range(200):
        board, expected = position.board, np.zeros((5, 6, 7))
        for plane, side in enumerate((position.player, -position.player)):
            for line in lines:
                if sum(board[cell] == side for cell in line) == 3:
                    for cell in line:
                        expected[plane][cell] += board[cell] == 0
        for move in position.legal_moves:
            expected[2][game.move_cell(position, move)] = 1
        expected[3, int(position.player == 1) :: 2] = 1
        expected[4] = position.player == 1
        assert np.array_equal(input_planes([position], design)[0, 3:], expected > 0)
        position = position.play(random.choice(position.legal_moves))
        position = game.start() if position.finished else position

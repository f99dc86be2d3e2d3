"""Top-k against a full sort, on the CPU, each family of GPU in the simulator, and a real GPU."""

import math
import os

import pytest
import torch

import mlac
from mlac.compat import fast_topk_v2
from places import (
    INT_MAX,
    INT_MIN,
    NATIVE,
    SIMULATED,
    enter,
    find_written_rows,
    name_place,
    needs_gpu,
    sample_blocks,
    spread,
)

# Top-k uses no matrix instruction, so one chip stands for each vendor.
VENDORS = [*NATIVE, "cpu:sm_90a", "cpu:gfx942"]


@pytest.fixture(params=VENDORS, ids=name_place)
def device(request, monkeypatch):
    torch.manual_seed(0)
    return enter(request.param, monkeypatch)


# A row for each size of block: one warp, eight, and the largest.
COLUMNS = pytest.mark.parametrize("columns", [500, 3000, 8200])


def sort_fully(score, lengths, k, starts=None, keeps_hidden=True):
    expected = torch.full((len(score), k), -1, dtype=torch.int32)
    for row, length in enumerate(lengths):
        start = starts[row] if starts else 0
        window = score[row, max(start, 0) : max(start + max(length, 0), 0)].double()
        ranks = window.clamp(-1e300, 1e300).nan_to_num(nan=-1e301)
        order = ranks.argsort(descending=True, stable=True)
        chosen = order[keeps_hidden | (window[order] != -math.inf)][:k].sort().values
        expected[row, : len(chosen)] = chosen
    return expected


def check(device, score, k, lengths=None, starts=None):
    lengths = [score.shape[1]] * len(score) if lengths is None else lengths
    tensors = [torch.tensor(v, dtype=torch.int32, device=device) for v in (lengths, starts or [])]
    out = torch.full((len(score), k), 7, dtype=torch.int32, device=device)
    row_starts = tensors[1] if starts else None
    fast_topk_v2(score.to(device), tensors[0], k, row_starts, out=out)
    assert torch.equal(out.cpu(), sort_fully(score.cpu(), lengths, k, starts))
    if score.isneginf().any():
        mlac.topk(score.to(device), k, lengths=tensors[0], starts=row_starts, out=out)
        assert torch.equal(out.cpu(), sort_fully(score.cpu(), lengths, k, starts, False))


def pick(values, count):
    return torch.tensor(values)[torch.randint(len(values), (count,))]


def sprinkle(values, count):
    return torch.where(torch.rand(count) < torch.rand(()), pick(values, count), torch.randn(count))


def from_bits(low, high, count):
    return torch.randint(low, high, (count,)).int().view(torch.float32)


DISTRIBUTIONS = {
    "normal": torch.randn,
    "ties": lambda n: torch.randint(-3, 4, (n,)).float(),
    "constant": lambda n: torch.full((n,), -2.5),
    "clusters": lambda n: pick([-1.0, 1.0, 1000.0], n) + 1e-5 * torch.randn(n),
    "infinities": lambda n: sprinkle([math.inf, -math.inf], n),
    "nan": lambda n: sprinkle([math.nan, -math.nan, -math.inf], n),
    "mostly hidden": lambda n: pick([-math.inf] * 300 + [math.nan, -3.3e38, 1.0], n),
    "all hidden": lambda n: torch.full((n,), -math.inf),
    "only nan": lambda n: pick([math.nan, -math.nan], n),
    "zeros": lambda n: pick([0.0, -0.0, 0.0, -0.0, 1e-45, -1e-45], n),
    "any bits": lambda n: from_bits(INT_MIN, INT_MAX, n),
    "ascending": lambda n: torch.arange(n).float(),
    "descending": lambda n: -torch.arange(n).float(),
}


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16], ids=["f32", "bf16"])
@pytest.mark.parametrize(
    ("columns", "k"),
    [
        *zip(range(9000, 9004), [1, 16, 2048, 4096], strict=True),
        *[(8192, 4096), (8191, 1), (2049, 2048), (1025, 100), (1024, 16), (1023, 1000), (33, 1)],
    ],
)
def test_every_distribution_matches_a_full_sort(device, dtype, columns, k):
    torch.manual_seed(columns % 9000)
    score = torch.stack([draw(columns) for draw in DISTRIBUTIONS.values()] * 2).to(dtype)
    count = len(DISTRIBUTIONS)
    check(device, score, k, [columns] * count + torch.randint(k, columns, (count,)).tolist())


@COLUMNS
@pytest.mark.parametrize("name", ["normal", "ties", "nan"])
def test_lengths_around_k(device, name, columns):
    lengths = [INT_MIN, -1, 0, 1, 63, 64, 65, 66, 200, 201, INT_MAX]
    check(device, torch.stack([DISTRIBUTIONS[name](columns) for _ in lengths]), 64, lengths)


@pytest.mark.parametrize("name", ["normal", "ties", "nan", "mostly hidden", "ascending"])
def test_a_long_row_spreads_over_blocks(device, name):
    score = torch.stack([DISTRIBUTIONS[name](70_001) for _ in range(2)])
    check(device, score, 512, [70_001, 600])
    # Only two launches need a workspace, and a chip with clusters needs only one.
    if os.environ["MLAC_TARGET"]:
        lengths = torch.zeros(2, dtype=torch.int32, device=device)
        size = mlac.workspace_size(fast_topk_v2, score.to(device), lengths, 512)
        assert (size == 0) == (os.environ["MLAC_TARGET"] == "sm_90a")


@pytest.mark.parametrize("name", DISTRIBUTIONS)
@pytest.mark.parametrize(("length", "k"), [(20_001, 4096), (7000, 8), (900, 1000)])
def test_a_cluster_shares_a_row(name, length, k, monkeypatch):
    monkeypatch.setenv("MLAC_TARGET", "sm_90a")
    monkeypatch.setenv("MLAC_SIM_PROCESSORS", "8")
    torch.manual_seed(0)
    device = "cuda" if torch.cuda.is_available() else "cpu"
    check(device, DISTRIBUTIONS[name](20_001)[None], k, [length])


@pytest.mark.parametrize("columns", [40, 3000, 70_001])
def test_forced_positions_count_from_the_visible_ends(device, columns):
    score = torch.full((4, columns), -math.inf)
    score[0], score[1, 7:30], score[2, 20] = 0, 0, 0
    score[:2, 15], score[1, 28] = 1, -math.inf
    found = mlac.topk(score.to(device), 4, first=1, last=2).tolist()
    assert found == [[0, 15, columns - 2, columns - 1], [7, 8, 15, 29], [20, -1, -1, -1], [-1] * 4]


def test_scores_hand_their_ranges_to_top_k(device):
    q, keys = (torch.rand(*shape, 128, device=device).bfloat16() for shape in [(3, 8), (9,)])
    starts = torch.tensor([0, 0, 7], dtype=torch.int32, device=device)
    weights = torch.rand(3, 8, device=device)
    scores = mlac.token_scores(q, mlac.View(keys), weights, starts=starts, ends=starts + 2)
    assert mlac.topk(scores, 3).tolist() == [[0, 1, -1], [0, 1, -1], [7, 8, -1]]


def test_few_positive_scores_among_zeros(device):
    score = torch.zeros(1, 8320)
    score[0, torch.randperm(8320)[:100]] = torch.rand(100) + 0.1
    check(device, score, 2048)


def test_scores_that_differ_in_their_low_bits(device):
    check(device, from_bits(0x3F800000, 0x3F800400, 2**18)[None], 2048)


@COLUMNS
def test_windows_are_clamped_and_count_from_their_start(device, columns):
    starts = [0, 7, columns - 50, columns, columns + 1, -3, INT_MAX, -30, INT_MIN]
    lengths = [100, columns - 7, 100, 5, 5, 40, INT_MAX, 35, INT_MAX]
    check(device, torch.randn(len(starts), columns), 32, lengths, starts)


@pytest.mark.parametrize(("rows", "columns", "k"), [(0, 10, 4), (3, 0, 4), (3, 10, 0)])
def test_empty_shapes(device, rows, columns, k):
    check(device, torch.randn(rows, columns), k)


def test_rows_beyond_4_gib(device):
    check(device, spread(torch.randn(3, 301, device=device), 2**31 + 4), 20)


@pytest.mark.parametrize("device", SIMULATED, ids=name_place, indirect=True)
@COLUMNS
def test_every_target(device, columns):
    check(device, DISTRIBUTIONS["ties"](columns).view(1, -1), 100)


def test_70000_rows(device, monkeypatch):
    score = torch.randn(70_000, 9)
    lengths = torch.full((len(score),), 9, dtype=torch.int32, device=device)
    out = torch.full((len(score), 3), INT_MIN, dtype=torch.int32, device=device)
    sample_blocks(monkeypatch)
    found = fast_topk_v2(score.to(device), lengths, 3, out=out).cpu()
    rows = find_written_rows(torch.where(out == INT_MIN, math.nan, 0))
    assert torch.equal(found[rows].long(), score[rows].topk(3).indices.sort().values)


@needs_gpu
def test_a_graph_replays_with_new_lengths():
    score = torch.randn(2, 200_000, device="cuda")
    lengths = torch.tensor([5, 200_000], dtype=torch.int32, device="cuda")
    fast_topk_v2(score, lengths, 2048)
    with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
        found = fast_topk_v2(score, lengths, 2048)
    lengths.copy_(torch.tensor([150_000, 3000]))
    graph.replay()
    assert torch.equal(found.cpu(), sort_fully(score.cpu(), [150_000, 3000], 2048))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"topk": 4097}, "'topk' is 4097, but must be from 0 to 4096"),
        ({"topk": -1}, "'topk' is -1, but must be from 0 to 4096"),
        ({"score": torch.zeros(2, 8, dtype=torch.float64)}, "'score' must have type f32"),
        ({"out": torch.zeros(2, 4)}, "'out' must have type i32"),
        ({"score": torch.zeros(8)}, "'score' must be a tensor of rank 2"),
        ({"lengths": torch.zeros(3, dtype=torch.int32)}, "'lengths' has 3 rows, but 'score' has 2"),
        ({"lengths": torch.zeros(2, dtype=torch.int16)}, "'lengths' must have type i32"),
    ],
)
def test_bad_arguments_are_named(change, message):
    good = {"score": torch.zeros(2, 8), "lengths": torch.zeros(2, dtype=torch.int32), "topk": 4}
    with pytest.raises(mlac.ArgumentError, match=message):
        fast_topk_v2(**good | change)


@pytest.mark.parametrize("boost", [-8.0, 8.0], ids=["too many candidates", "too few"])
def test_a_misleading_sample(device, boost):
    score = torch.randn(1, 32768)
    score.view(-1, 128)[:, :8] += boost
    check(device, score, 2048)

"""Token scores against float64, with their edge rules, and activation quantisation."""

import math

import pytest
import torch

import layouts
import mlac
from layouts import FN, FNUZ, Layout
from mlac import compat
from places import (
    FAMILIES,
    INT_MAX,
    INT_MIN,
    NATIVE,
    assert_same_bits,
    enter,
    find_written_rows,
    is_simulated,
    name_place,
    needs_gpu,
    sample_blocks,
    spread,
)

FEW = pytest.mark.parametrize("device", [*NATIVE, "cpu:sm_90a"], ids=name_place, indirect=True)


@pytest.fixture(params=FAMILIES, ids=name_place)
def device(request, monkeypatch):
    torch.manual_seed(0)
    return enter(request.param, monkeypatch)


def integers(values):
    return torch.as_tensor(values, dtype=torch.int32)


def score(q, weights, keys):
    """Of [queries, heads, width] against decoded keys, whose scales are not negative."""
    return torch.einsum("th,thn->tn", weights.double(), (q.double() @ keys.T).relu())


def assert_close(found, expected, cleaned=True):
    found, visible = found.cpu().double(), ~expected.isneginf()
    assert found.shape == expected.shape
    assert not cleaned or found[~visible].isneginf().all()
    error = torch.where(visible, found - expected, 0).norm(dim=-1)
    assert (error <= 1e-3 * torch.where(visible, expected, 0).norm(dim=-1)).all()


class Ranged:
    def __init__(self, queries, heads, keys, element=FN):
        self.q = torch.randn(queries, heads, 128).to(element)
        self.k, self.k_scale = torch.randn(keys, 128).to(element), torch.rand(keys) + 0.5
        self.weights = torch.randn(queries, heads)
        self.starts = torch.randint(keys // 3 + 1, (queries,)).int()
        self.ends = torch.randint(keys // 2, keys + 1, (queries,)).int()

    def run(self, device, **options):
        q, k, k_scale, *rest = (tensor.to(device) for tensor in vars(self).values())
        return compat.fp8_mqa_logits(q, (k, k_scale), *rest, **options)

    def expect(self):
        all_scores = score(self.q, self.weights, self.k.double() * self.k_scale[:, None])
        keys = torch.arange(len(self.k))
        visible = (keys >= self.starts[:, None]) & (keys < self.ends[:, None])
        return all_scores.masked_fill(~visible, -math.inf)


class Paged:
    def __init__(self, lengths, queries=2, heads=32, page_size=64, layout=None):
        self.layout = layout or layouts.indexer_fp8()
        requests, width = len(lengths), max(-(-max(lengths, default=0) // page_size), 1)
        self.tokens, _ = self.layout.encode(torch.randn(requests * width + 1, page_size, 1, 128))
        self.q = torch.randn(requests, queries, heads, 128).to(FN)
        self.weights = torch.randn(requests * queries, heads)
        self.lengths, self.columns = integers(lengths), width * page_size
        self.table = (torch.randperm(requests * width) + 1).int().view(requests, width)

    def bind(self, device):
        cache = layouts.align_pages(self.layout.to_pages(self.tokens).to(device))
        rest = [tensor.to(device) for tensor in (self.weights, self.lengths, self.table)]
        meta = compat.get_paged_mqa_logits_metadata(rest[1], cache.shape[1], 132)
        return [self.q.to(device), cache, *rest, meta, self.columns]

    def run(self, device, clean=True, **options):
        return compat.fp8_paged_mqa_logits(*self.bind(device), clean, **options)

    def expect(self):
        requests, queries = self.q.shape[:2]
        pages, page_size = self.tokens.shape[:2]
        capacity = self.table.shape[1] * page_size
        seen = self.lengths.long().clamp(0, capacity)
        if seen.dim() == 1:
            seen = seen[:, None] - torch.arange(queries).flip(0)
        decoded = self.layout.decode(self.tokens)
        expected = torch.full((requests, queries, max(capacity, self.columns)), -math.inf).double()
        for b, table in enumerate(self.table.long()):
            keys = decoded[table.clamp(0, pages - 1)].view(-1, 128)
            valid = ((table >= 0) & (table < pages)).repeat_interleave(page_size)
            visible = valid & (torch.arange(capacity) < seen[b, :, None])
            own = score(self.q[b], self.weights.view(requests, queries, -1)[b], keys)
            expected[b, :, :capacity] = own.masked_fill(~visible, -math.inf)
        return expected.flatten(0, 1)[:, : self.columns]

    def check(self, device):
        found = self.run(device)
        assert_close(found, self.expect())
        return found


@pytest.mark.parametrize("heads", [1, 3, 8, 48, 64, 126])
def test_any_head_count(device, heads):
    case = Ranged(9, heads, 300)
    assert_close(case.run(device), case.expect())


def test_ranges_are_clamped(device):
    case = Ranged(8, 32, 200)
    case.starts = integers([0, -5, INT_MIN, 100, 100, 199, 200, INT_MAX])
    case.ends = integers([0, 7, INT_MAX, 100, 50, 201, 300, INT_MIN])
    out = torch.full((8, 200), math.nan, device=device)
    assert case.run(device, out=out) is out
    assert_close(out, case.expect())


@pytest.mark.parametrize(("queries", "keys"), [(0, 10), (3, 0)])
def test_empty_shapes(device, queries, keys):
    assert Ranged(queries, 8, keys).run(device).shape == (queries, keys)


@FEW
def test_rows_may_start_at_their_range(device):
    case = Ranged(5, 64, 400)
    padded = torch.nn.functional.pad(case.expect(), (0, 250), value=-math.inf)
    expected = torch.stack([row[s : s + 250] for row, s in zip(padded, case.starts, strict=True)])
    assert_close(case.run(device, clean_logits=False, max_seqlen_k=250), expected, cleaned=False)


@pytest.mark.parametrize("device", ["cpu:", "cpu:gfx942"], ids=name_place, indirect=True)
def test_the_keys_type_says_fnuz(device):
    case = Ranged(3, 32, 100, FNUZ)
    assert_close(case.run(device), case.expect())


def check_sample(case, device, monkeypatch, **options):
    """Cleaning is left off: its kernel's sample would write other rows than the scores'."""
    expected = case.expect()
    out = torch.full(expected.shape, math.nan, device=device)
    sample_blocks(monkeypatch)
    case.run(device, out=out, **options)
    rows = find_written_rows(out)
    assert_close(out[rows], expected[rows], cleaned=False)


@pytest.mark.parametrize("heads", [1, 32, 64, 100])
def test_short_rows_are_accurate_and_leave_others_alone(device, heads):
    case = Ranged(48, heads, 300)
    case.ends[:] = 300
    before = case.run(device)
    is_short = torch.arange(48) % 3 != 1
    case.starts[is_short] = torch.randint(268, (32,)).int()
    case.ends[is_short] = case.starts[is_short] + integers([1, 2, 1, 32] * 8)
    found, expected = case.run(device), case.expect()
    assert_same_bits(found[~is_short], before[~is_short])
    assert_close(found[~is_short], expected[~is_short])
    # Against the size of the terms, since one score may cancel to any degree.
    case.q, case.k = (tensor.float().abs().to(FN) for tensor in (case.q, case.k))
    case.weights = case.weights.abs()
    error = (found.cpu() - expected).abs() / case.expect()
    assert error[is_short].nan_to_num(0).max() < 2e-7
    assert torch.equal(found.cpu().isfinite(), expected.isfinite())


def test_70000_queries(device, monkeypatch):
    case = Ranged(70_000, 1, 8)
    if is_simulated(device):
        check_sample(case, device, monkeypatch, clean_logits=False)
    else:
        assert_close(case.run(device), case.expect())


def test_8192_requests(device, monkeypatch):
    # A sample could not tell an empty request from one that did not run.
    lengths = torch.randint(1 if is_simulated(device) else 0, 5, (8192,))
    case = Paged(lengths.tolist(), queries=1, heads=2, page_size=4)
    case.weights = case.weights.abs()
    if is_simulated(device):
        check_sample(case, device, monkeypatch, clean=False)
    else:
        case.check(device)


@pytest.mark.parametrize("page_size", [1, 2, 61, 256])
def test_any_page_size(device, page_size):
    Paged([300, 1, 77], queries=3, page_size=page_size).check(device)


def test_lengths_are_clamped_and_bad_pages_ignored(device):
    case = Paged([320] * 6)
    case.lengths = integers([0, -1, INT_MAX, INT_MIN, 320, 320])
    case.table[4] = integers([-1, len(case.tokens), INT_MIN, INT_MAX, 2**28])
    case.table[5, :2] = -1
    case.check(device)


def test_unselected_rows_are_never_used(device):
    case = Paged([131, 3])
    clean = case.check(device)
    used = torch.zeros(case.tokens.shape[:2], dtype=torch.bool)
    for table, length in zip(case.table.long(), case.lengths, strict=True):
        used[table] = (torch.arange(case.columns) < length).view(len(table), -1)
    case.tokens[~used] = 0xFF
    assert_same_bits([case.run(device)], [clean])


def test_a_row_does_not_depend_on_its_batch_or_workspace(device):
    case = Paged([700, 20, 1500], queries=1, heads=64)
    together = case.check(device)
    case.q, case.weights = case.q[2:], case.weights[2:]
    case.lengths, case.table = case.lengths[2:], case.table[2:]
    dirty = torch.full((2**20,), 0xFF, dtype=torch.uint8, device=device)
    assert_same_bits([case.run(device, workspace=dirty)], [together[2:]])


def test_pages_and_scores_beyond_4_gib(device):
    case = Paged([64, 64], queries=1)
    arguments = case.bind(device)
    arguments[1] = spread(arguments[1].contiguous(), 2**31 + 16)
    out = spread(torch.zeros(2, 64, device=device), 2**32 + 4)
    assert_close(compat.fp8_paged_mqa_logits(*arguments, True, out=out), case.expect())


@FEW
@pytest.mark.parametrize("columns", [100, 500])
def test_each_query_may_have_its_own_length(device, columns):
    case = Paged([300, 300], queries=3)
    case.lengths, case.columns = integers([[300, 0, 17], [5, 250, 129]]), columns
    assert_close(case.run(device, clean=False), case.expect(), cleaned=False)


def test_mxfp4_keys(device):
    Paged([200, 70], layout=layouts.indexer_mxfp4()).check(device)


@FEW
def test_tilelangs_entry_points(device):
    paged = Paged([200, 70], queries=1)
    assert_close(compat.tilelang_fp8_paged_mqa_logits(*paged.bind(device)), paged.expect())

    q, q_s = torch.randn(2, 3, 32, 64).to(FN), torch.randn(2, 3, 32)
    k, k_s = torch.randn(2, 150, 64).to(FN), torch.rand(2, 150)
    expected = torch.stack([score(q[b], q_s[b], k[b].double() * k_s[b, :, None]) for b in (0, 1)])
    assert_close(compat.fp8_index(*(t.to(device) for t in (q, q_s, k, k_s))), expected)


@needs_gpu
def test_a_graph_replays_with_new_lengths():
    case = Paged([9000, 10, 4000])
    arguments = case.bind("cuda")
    compat.fp8_paged_mqa_logits(*arguments, True)
    with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
        found = compat.fp8_paged_mqa_logits(*arguments, True)
    case.lengths = integers([3, 8000, 0])
    arguments[3].copy_(case.lengths)
    graph.replay()
    assert_same_bits([found], [case.check("cuda")])


@FEW
@pytest.mark.parametrize(
    ("block", "scale_fmt", "element"), [(128, None, FN), (128, "ue8m0", FNUZ), (32, None, FN)]
)
def test_act_quant_matches_an_independent_encoder(device, block, scale_fmt, element):
    def rule(amax, limit):
        scales = layouts.activation_rule(amax, limit)
        return layouts.round_up_to_power_of_two(scales) if scale_fmt else scales

    x = (torch.randn(2, 3, 1024) * torch.logspace(-7, 3, 6).view(2, 3, 1)).bfloat16()
    codes, scales = compat.act_quant(x.to(device), block, scale_fmt, fnuz=element == FNUZ)
    assert (codes.dtype, codes.shape, scales.shape) == (element, x.shape, (2, 3, 1024 // block))
    expected = Layout(element, 1024, group=block, scale=torch.float32, rule=rule).encode(x)
    assert_same_bits([codes.cpu(), scales.cpu()], expected)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: compat.act_quant(torch.zeros(2, 100)), "multiple of 128, found 100"),
        (lambda: compat.act_quant(torch.zeros(2, 96), 48), "'block_size' must be 16, 32 or"),
        (lambda: Ranged(2, 257, 8).run("cpu"), "'q' has 257 heads to a KV head"),
        (
            lambda: Ranged(2, 4, 8).run("cpu", out=torch.zeros(2, 9)),
            r"'out' must have shape \[2, 8",
        ),
        (lambda: Ranged(2, 4, 8).run("cpu", max_seqlen_k=-1), "'max_seqlen_k' is -1"),
        (lambda: Paged([3], layout=Layout(FN, 128)).run("cpu"), "rows of 132 or 68 bytes"),
    ],
)
def test_bad_arguments_are_named(call, message):
    with pytest.raises(mlac.ArgumentError, match=message):
        call()


@FEW
def test_keys_whose_stride_allows_no_tensor_map(device):
    case = Ranged(8, 64, 300)
    key = case.k[:1]
    case.k = key.to(device).expand(300, 128)
    found = case.run(device)
    case.k = key.expand(300, 128)
    assert_close(found, case.expect())

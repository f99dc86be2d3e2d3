"""The edge rules of decode, on the CPU, each family of GPU in the simulator, and a real GPU."""

import math
from functools import partial

import pytest
import torch

import layouts
import mlac
from decode_case import Dense, Lossy, Ragged, Sparse
from layouts import FN, FNUZ, Layout
from places import (
    INT_MAX,
    INT_MIN,
    NATIVE,
    TENSOR_MEMORY,
    assert_same_bits,
    enter,
    find_written_rows,
    is_simulated,
    name_place,
    sample_blocks,
    spread,
)

# Each is one program, whatever the sizes.
VIEWS = {
    "v32": lambda device, **sizes: Sparse(device, layouts.v32(), **sizes),
    "v4": lambda device, **sizes: Sparse(device, layouts.v4(), layouts.v4(FNUZ), **sizes),
    "dense": Dense,
    "fp8": partial(Ragged, layout=Layout(FN, 576)),
    "mxfp4": partial(Ragged, layout=layouts.mxfp4()),
}
SPARSE, RAGGED = ("v32", "v4"), ("fp8", "mxfp4")
LOSSY = {
    "lossy-fp8": partial(Lossy, layout=Layout(FN, 576)),
    "lossy-fnuz": partial(Lossy, layout=Layout(FNUZ, 576)),
    "lossy-mxfp4": partial(Lossy, layout=layouts.mxfp4()),
}

# Compiling takes most of the time, so the chips that share a back end share out the views.
PLACES = dict.fromkeys(NATIVE, tuple(VIEWS)) | {
    "cpu:sm_90a": (*VIEWS, "lossy-fp8"),
    "cpu:sm_80": ("v32", "dense"),
    "cpu:sm_86": ("mxfp4",),
    "cpu:sm_89": ("v4",),
    "cpu:sm_100a": ("fp8",),
    TENSOR_MEMORY: ("v32", "dense"),
    "cpu:sm_120a": ("mxfp4",),
    "cpu:gfx942": ("v4", "dense", "lossy-fnuz"),
    "cpu:gfx950": ("v32", "mxfp4", "lossy-mxfp4"),
}
GPUS = [place for place in NATIVE if place.startswith("cuda")]


def on(*views, places=PLACES):
    """Gives a test `make`, which makes a case of one of the views, by default any."""
    pairs = [(p, view) for p in places for view in PLACES[p] if not views or view in views]
    names = [f"{name_place(place)}-{view}" for place, view in pairs]
    return pytest.mark.parametrize("make", pairs, ids=names, indirect=True)


@pytest.fixture
def make(request, monkeypatch):
    place, view = request.param
    return partial((VIEWS | LOSSY)[view], enter(place, monkeypatch))


def assert_empty(results, queries=slice(None)):
    assert not results[0][queries].any()
    assert all(lse[queries].isposinf().all() for lse in results[1:])


def list_lengths(case):
    return [name for name in case.arguments if name.endswith(("topk_length", "seqlens"))]


def list_by_request(case):
    names = {"q", "block_table", "indices", "extra_indices_in_kvcache", *list_lengths(case)}
    return names & case.arguments.keys()


def list_indices(case):
    """With the cache of each."""
    return [(case[indices], case[cache]) for cache, indices, _ in case.NAMES[: len(case.layouts)]]


@on()
def test_unselected_rows_and_pad_bytes_are_never_used(make):
    case = make(lengths=(131, 3))
    if isinstance(case, Sparse):
        for indices, _ in list_indices(case):
            indices |= 1
    clean = case.check()
    case.poison_unselected()
    for name, layout in case.layouts.items():
        if "pad" in layout.order:
            tokens, _ = case.get_tokens(name)
            layout.split(tokens)["pad"].fill_(0xFF)
            case.set_tokens(name, tokens)
    assert_same_bits(case.run(), clean)


@on(*SPARSE)
def test_invalid_indices_are_ignored(make):
    case = make(lengths=[160] * 4)
    for name in list_lengths(case):
        case[name].fill_(160)
    for indices, cache in list_indices(case):
        rows, slots = indices[:, 0, :160], cache.shape[:2].numel()
        invalid = rows.new_tensor([-1, -2, slots, slots + 1, INT_MIN, INT_MAX, 2**22, 2**30])
        rows[0, ::5] = invalid.repeat(4)
        rows[1, :128] = -1
        rows[2] = invalid.repeat(20)
        rows[3, :-1], rows[3, -1] = -1, slots - 1
    assert_empty(case.check(), 2)


@on("dense")
def test_invalid_pages_are_ignored(make):
    case = make(lengths=[150] * 3)
    table, pages = case["block_table"], len(case["k_cache"])
    invalid = table.new_tensor([-1, pages, INT_MIN, INT_MAX, 2**28])
    table[0, ::2] = invalid
    table[1, :8] = -1
    table[2] = invalid.repeat(2)
    assert_empty(case.check(), 2)


@on(*SPARSE)
def test_a_split_that_sees_nothing(make):
    case = make(lengths=[900])
    case["indices"][..., :830] = -1
    case.check()
    for indices, _ in list_indices(case):
        indices.fill_(-1)
    assert_empty(case.check())


@on(*SPARSE, "dense")
def test_lengths_are_clamped(make):
    lengths = [0, -1, INT_MIN, 1, 64, 81, INT_MAX]
    case = make(lengths=[70] * len(lengths))
    for name in list_lengths(case):
        case.set_integers(name, lengths)
    assert_empty(case.check(), slice(3))


@on(*RAGGED, *LOSSY)
def test_requests_with_no_queries_or_too_few_keys(make):
    case = make(lengths=(0, 70, 2, 65, 9), queries=(2, 0, 3, 1, 2))
    # The last two queries are in no request.
    case["qo_indptr"][-1] -= 2
    clean = case.check()
    assert_empty(clean, [0, 1, 2, 6, 7])
    case.poison_unselected()
    assert_same_bits(case.run(), clean)


@on(*RAGGED, *LOSSY)
def test_offsets_outside_the_cache_are_never_followed(make):
    case = make(lengths=(20, 20, 20, 20))
    case.set_integers("kv_indptr", [INT_MIN, -5, 30, 900, INT_MAX])
    results = case.run()
    case.set_integers("kv_indptr", [0, 0, 30, 86, 86])
    case.compare(results, case.compute_reference())


@on()
@pytest.mark.parametrize("sizes", [{"lengths": ()}, {"queries": 0}, {"lengths": (0, 0)}], ids=str)
def test_a_size_of_zero(make, sizes):
    assert_empty(make(**sizes).check())


@on(*SPARSE, "dense")
def test_a_cache_of_no_pages(make):
    case = make()
    for name in case.layouts:
        case[name] = case[name][:0]
    assert_empty(case.run())


@on()
def test_rows_beyond_2_and_4_gib(make):
    case = make(lengths=(1, 40, 2))
    gap = 2**31 + 2**20
    case["q"] = spread(case["q"], gap)
    out = spread(case["q"].new_zeros(*case["q"].shape[:-1], 512), gap)
    case.check(out=out)


@on()
def test_a_stride_of_1_mib_leads_beyond_4_gib(make):
    case = make(lengths=(70,))
    name = next(iter(case.layouts))
    if isinstance(case, Ragged):
        case.add_cache(name, case.layouts[name], 4200, 1)
        case.set_integers("kv_indptr", [4060, 4130])
    else:
        case.add_cache(name, case.layouts[name], 4200, 1, 1)
        pages = case["indices" if isinstance(case, Sparse) else "block_table"]
        pages[..., :4] = torch.tensor([2047, 2048, 4096, 4199])
    expected = case.compute_reference()
    case[name] = spread(case[name], 2**20)
    if case.layouts[name].element == layouts.E2M1:
        case["kv_scale"] = spread(case["kv_scale"], 2**20)
    case.compare(case.run(), expected)


@on()
@pytest.mark.parametrize("heads", [1, 8, 48, 126])
def test_head_counts(make, heads):
    case = make(lengths=(200,), heads=heads)
    # The head after the last must stay as it is.
    buffer = case["q"].new_full((*case["q"].shape[:-2], heads + 1, 512), 7)
    case.check(out=buffer[..., :heads, :])
    assert (buffer[..., heads, :] == 7).all()


@on(places=[*NATIVE, "cpu:sm_90a"])
@pytest.mark.parametrize("heads", [16, 32, 64, 128, 256])
def test_whole_tiles_of_heads(make, heads):
    make(lengths=(200, 3), heads=heads).check()


@on(*SPARSE)
@pytest.mark.parametrize("slots", [1, 65, 192, 2176])
def test_index_widths(make, slots):
    make(lengths=(slots,)).check()


@on(*SPARSE, "dense")
@pytest.mark.parametrize("page_size", [1, 2, 61, 256])
def test_page_sizes(make, page_size):
    make(lengths=(270,), page_size=page_size).check()


@on()
@pytest.mark.parametrize("heads", [3, 24])
def test_several_query_positions(make, heads):
    # Causally, the second request's first query sees nothing, and the first's cross a tile.
    make(lengths=(129, 2), queries=3, heads=heads).check()


def run_with_zeroed_workspace(case):
    return case.run(workspace=partial(torch.zeros, dtype=torch.uint8, device=case.device))


def run_sample(case, monkeypatch):
    if not is_simulated(case.device):
        return case.run()
    # The merge reads what the blocks that do not run would have written.
    sample_blocks(monkeypatch)
    return run_with_zeroed_workspace(case)


@on("v32", "dense", "fp8")
def test_32768_query_positions_in_one_request(make, monkeypatch):
    case = make(lengths=(9,), queries=32_768, heads=1)
    # Other views put many queries in a tile, so the simulator can run them all.
    results = run_sample(case, monkeypatch) if isinstance(case, Sparse) else case.run()
    last = find_written_rows(results[0])[-20:]
    # Causally, only the last nine see anything.
    if not isinstance(case, Sparse):
        assert_empty(results, slice(-9))
    if isinstance(case, Ragged):
        case["q"] = case["q"][last]
        case["qo_indptr"][1] = 20
    else:
        for name in {"q", "indices"} & case.arguments.keys():
            case[name] = case[name][:, last]
    case.compare([result[last] for result in results], case.compute_reference())


def repeat_requests(case, repeats):
    if isinstance(case, Ragged):
        for name in {"q", "kv", "kv_scale"} & case.arguments.keys():
            if len(case[name]) > 1:
                rows = case[name] if name == "q" else case[name][3:-3]
                case[name] = torch.cat([rows] * repeats)
        for name in ("qo_indptr", "kv_indptr"):
            counts = case[name].diff().repeat(repeats)
            case.set_integers(name, torch.nn.functional.pad(counts.cumsum(0), (1, 0)))
        return
    for name in list_by_request(case):
        case[name] = torch.cat([case[name]] * repeats)


def check_repeated(case, repeats):
    out, lse = case.compute_reference()
    repeat_requests(case, repeats)
    case.compare(case.run(), (out.float().repeat(repeats, 1, 1), lse.repeat(repeats, 1)))


@on("v32", "dense", "mxfp4")
def test_70000_queries_in_10000_requests(make, monkeypatch):
    # A few distinct requests, in a cycle that divides no grid.
    case = make(lengths=(7, 0, 9, 1, 8), queries=7, heads=1)
    expected = case.compute_reference()
    repeat_requests(case, 2000)
    results = run_sample(case, monkeypatch)
    rows = find_written_rows(results[0])
    case.compare([r[rows] for r in results], [r[rows % len(r)] for r in expected])


@on("dense", "fp8", places=["cpu:sm_90a", "cpu:gfx942"])
def test_more_requests_than_a_block_has_threads(make):
    check_repeated(make(lengths=[0] * 102 + [70], heads=1), 5)


@on(places=GPUS)
def test_uneven_requests_fill_the_chip(make):
    check_repeated(make(lengths=(3000, 0, 1, 700, 64, 129, 1500), queries=2, heads=64), 11)


@on(*SPARSE)
def test_infinite_sinks(make):
    case = make(lengths=(400, 0), heads=4)
    case["attn_sink"] = torch.tensor([math.inf, -math.inf, 1e30, -1e30])
    results = case.check()
    assert not results[0][0, ::2].any()
    assert_empty(results, 1)


@on()
def test_strided_operands(make):
    def interleave(tensor):
        """Every stride doubles, and the address is aligned only to the element."""
        return torch.stack([torch.full_like(tensor, -7), tensor], -1)[..., 1]

    case = make(queries=2)
    for name, value in case.arguments.items():
        if name == "q":
            padded = torch.nn.functional.pad(value, (8, 0), value=math.nan)
            case[name] = padded.transpose(0, -2).contiguous().transpose(0, -2)[..., 8:]
        elif name == "kv_scale" and value.dim() == 2:
            case[name] = torch.nn.functional.pad(value, (1, 4), value=0xFF)[:, 1:-2]
        elif torch.is_tensor(value) and name not in case.layouts:
            case[name] = interleave(value)
    buffer = case["q"].new_full((*case["q"].shape[:-1], 515), 7)
    case.check(out=buffer[..., 1:513])
    assert (buffer[..., [0, 513, 514]] == 7).all()


@on()
def test_the_same_call_gives_the_same_bits(make, monkeypatch):
    case = make(lengths=(330, 70), heads=65)
    first = case.check()
    # In the simulator, the warps then run in another order.
    monkeypatch.setenv("MLAC_SIM_SEED", "1")
    assert_same_bits(run_with_zeroed_workspace(case), first)


@on()
def test_the_workspace_is_bounded(make):
    def measure(requests):
        case = make(lengths=(9,), heads=256)
        for name in list_by_request(case):
            case[name] = case[name].expand(requests, *case[name].shape[1:])
        if isinstance(case, Ragged):
            case["qo_indptr"] = case["kv_indptr"] = case["qo_indptr"].new_zeros(requests + 1)
        return mlac.workspace_size(case.function, **case.arguments)

    sizes = [measure(requests) for requests in (1, 64, 1024, 32_768)]
    assert max(sizes) < 256 << 20
    assert sizes[-1] <= sizes[-2]


def change_in_place(case, step):
    """Gives the requests other lengths and other rows."""
    for name, value in case.arguments.items():
        if name in list_lengths(case):
            value.copy_(torch.tensor([[0, 333, 40], [600, 1, 600]][step]))
        elif name == "kv_indptr":
            value.copy_(torch.tensor([[5, 5, 338, 378], [0, 600, 601, 790]][step]))
        elif name == "block_table" or "indices" in name:
            value.copy_(value.flip(0, -1))


@on(*SPARSE, "dense", places=[*NATIVE, "cpu:sm_90a"])
def test_metadata_is_reused_after_the_lengths_change(make):
    case = make(lengths=(600, 70, 130))
    case.check()
    change_in_place(case, 0)
    reused = case.check()
    case["tile_scheduler_metadata"], _ = mlac.compat.get_mla_metadata()
    assert_same_bits(case.run(), reused)


@on(places=GPUS)
@pytest.mark.parametrize("heads", [16, 128])
def test_a_replayed_graph_equals_a_fresh_call(make, heads):
    case = make(lengths=(600, 70, 130), heads=heads)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        results = case.run()
    for step in range(2):
        change_in_place(case, step)
        graph.replay()
        assert_same_bits(results, case.check())


@on("v32", "dense", places=GPUS)
def test_streams_share_no_workspace(make):
    cases = [make(lengths=(length,), heads=16) for length in (4000, 3000)]
    expected = [case.check() for case in cases]
    streams = [torch.cuda.Stream() for _ in cases]
    torch.cuda.synchronize()
    results = []
    for index in [0, 1] * 20:
        with torch.cuda.stream(streams[index]):
            if len(results) < 2:
                # Holds the stream back until both have a queue.
                torch.cuda._sleep(100_000_000)
            results.append(cases[index].run())
    torch.cuda.synchronize()
    for index, result in enumerate(results):
        assert_same_bits(result, expected[index % 2])


@on("v32", "dense", places=[*NATIVE, "cpu:sm_90a"])
def test_batch_invariance(make, monkeypatch):
    monkeypatch.setenv("MLAC_BATCH_INVARIANT", "1")
    case = make(lengths=(500, 70, 0, 130), heads=8)
    together = case.check()
    for name in list_by_request(case):
        case[name] = case[name][:1]
    assert_same_bits(case.run(), [result[:1] for result in together])


@on(*SPARSE)
def test_invariant_rows_split_at_fixed_slots(make, monkeypatch):
    """Neither the batch nor the number of processors moves the parts."""
    monkeypatch.setenv("MLAC_BATCH_INVARIANT", "1")
    case = make(lengths=(900, 257, *[0] * 33), heads=8)
    together = case.check()
    for name in list_by_request(case):
        case[name] = case[name][:1]
    monkeypatch.setenv("MLAC_SIM_PROCESSORS", "1")
    assert_same_bits(case.run(), [result[:1] for result in together])


@on("v4")
def test_padding_one_cache_moves_no_cut_in_the_other(make, monkeypatch):
    monkeypatch.setenv("MLAC_BATCH_INVARIANT", "1")
    case = make(lengths=(700, 100), heads=8)
    case["topk_length"] = case["extra_topk_length"] = None
    narrow = case.run()
    case["indices"] = torch.nn.functional.pad(case["indices"], (0, 130), value=-1)
    assert_same_bits(case.run(), narrow)


def check_single_keys(case, rtol):
    """A query with one key returns its row. In a second cache, every other request has it."""
    if isinstance(case, Sparse):
        case["attn_sink"].fill_(-math.inf)
        for indices, cache in list_indices(case):
            indices.clamp_(0, cache.shape[:2].numel() - 1)
        if "extra_k_cache" in case.layouts:
            case["topk_length"][1::2], case["extra_topk_length"][1::2] = 0, 1
    expected = case.compute_reference()[0]
    assert expected.any(-1).all()
    torch.testing.assert_close(case.run()[0].cpu().double(), expected, rtol=rtol, atol=0)


@on(*SPARSE, *RAGGED)
def test_every_finite_code_is_decoded_as_stored(make):
    case = make(lengths=[1] * 4, heads=1)
    for name, layout in case.layouts.items():
        tokens, scales = case.get_tokens(name)
        layouts.fill_with_every_code(layout, tokens)
        case.set_tokens(name, tokens, scales)
        if not layout.group:
            case["kv_scale"].fill_(0.25)
    # So that the scores stay small, and the one weight is exactly 1.
    case["q"].zero_()
    check_single_keys(case, rtol=0)


@on("v32", "fp8")
@pytest.mark.parametrize("factor", [0.771, 3e30, -1.3e-20])
def test_any_f32_scale(make, factor):
    case = make(lengths=(130,))
    if isinstance(case, Ragged):
        case["kv_scale"].fill_(factor)
        case["sm_scale"] /= abs(factor)
    else:
        tokens, _ = case.get_tokens("k_cache")
        parts = case.layouts["k_cache"].split(tokens)
        scales = parts["scales"].view(torch.float32)
        scales *= factor * (1 + 0.1 * case.normal(*scales.shape))
        parts["rope"].view(torch.bfloat16).mul_(factor)
        case.set_tokens("k_cache", tokens)
        case["softmax_scale"] = 0.04 / abs(factor)
    case.check()

"""`python -m mlac.bench` on the CPU, beside stand-ins for its peers."""

import json
import os
import re
import subprocess
import sys
import time
from types import SimpleNamespace
from xml.etree import ElementTree

import pytest
import torch

import mlac
from mlac import compat
from mlac.bench import _selections
from mlac.bench._command import main
from mlac.bench._providers import PEERS
from mlac.bench._results import Case, Machine, Outcome, Run
from mlac.bench._suites import SUITES, plan
from stock import run_compiler

TINY = ["--suite", "tiny", "--device", "cpu", "--replays", "2", "--rest", "0"]
SVG = "{http://www.w3.org/2000/svg}"


@pytest.fixture(scope="module")
def bundle(tmp_path_factory):
    command = [sys.executable, "-m", "mlac.bench", "--kernels"]
    options = subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()
    path = tmp_path_factory.mktemp("bench") / "bench.mlab"
    run_compiler(*options, "--target=cpu", "-o", path)
    return path


def sparse_fwd(q, *arguments):
    assert q.shape[1] in (64, 128)
    return compat.flash_mla_sparse_fwd(q, *arguments)


def varlen_attention(q, k, v, *, cu_seqlens_q, cu_seqlens_k, max_seqlen_q, max_seqlen_k, causal):
    assert (max_seqlen_q, max_seqlen_k) == (cu_seqlens_q.diff().max(), cu_seqlens_k.diff().max())
    view = mlac.View(k, values=v, offsets=cu_seqlens_k)
    scale = q.shape[-1] ** -0.5
    return mlac.attention(q, view, scale, causal=causal, query_offsets=cu_seqlens_q)[0]


def block_attention(q, k, v, q2k_indices, *, page_table, seqused_k, causal, out, cu_seqlens_q=None):
    """FlashInfer's, for requests of one length."""
    batch = len(page_table), -1
    blocks = q2k_indices.transpose(0, 1).unflatten(0, batch).contiguous()
    view = mlac.View(k.transpose(1, 2), blocks, page_table, values=v.transpose(1, 2), block=128)
    past = int(seqused_k[0]) - (1 if cu_seqlens_q is None else int(cu_seqlens_q[1]))
    found, _ = mlac.attention(q.unflatten(0, batch), view, 128**-0.5, causal=causal, offset=past)
    return out.copy_(found.flatten(0, 1))


@pytest.fixture
def peers(monkeypatch):
    """Right ones, whose functions a test may replace."""
    modules = {
        "flash_mla": SimpleNamespace(
            flash_mla_sparse_fwd=sparse_fwd,
            flash_mla_with_kvcache=compat.flash_mla_with_kvcache,
            get_mla_metadata=compat.get_mla_metadata,
        ),
        "deep_gemm": SimpleNamespace(
            fp8_mqa_logits=lambda *arguments: compat.fp8_mqa_logits(*arguments),
            fp8_paged_mqa_logits=compat.fp8_paged_mqa_logits,
            get_paged_mqa_logits_metadata=compat.get_paged_mqa_logits_metadata,
        ),
        "flashinfer": SimpleNamespace(top_k=torch.topk),
        "flashinfer.msa_ops": SimpleNamespace(
            msa_sparse_attention=block_attention, msa_sparse_decode_attention=block_attention
        ),
        "flash_attn_interface": SimpleNamespace(flash_attn_varlen_func=varlen_attention),
    }
    for peer in PEERS.values():
        if not peer.module.startswith("torch."):
            monkeypatch.setitem(sys.modules, peer.module, None)
    for name, module in modules.items():
        monkeypatch.setitem(sys.modules, name, module)
    return SimpleNamespace(**modules)


@pytest.fixture
def bench(bundle, peers, monkeypatch, tmp_path):
    """Runs tiny cases with nothing but the kernels that --kernels names."""
    monkeypatch.setenv("MLAC_BUNDLE", str(bundle))
    monkeypatch.setenv("MLAC_JIT", "0")
    monkeypatch.setenv("MLAC_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.chdir(tmp_path)

    def run(*options, status=0):
        assert main([*TINY, "--json", "run.json", *options]) == status
        return Run.load(tmp_path / "run.json")

    return run


def list_texts(path, tag):
    return [element.text for element in ElementTree.parse(path).iter(SVG + tag)]


def test_a_run_is_checked_saved_and_reported_again_from_its_file(bench, bundle, tmp_path):
    run = bench("--tables", "run.md", "--chart", "run.svg")
    assert {case.ours.status for case in run.cases} == {"right"}
    compared = [case for case in run.cases if case.peer]
    assert len(compared) == 21
    assert {case.theirs.status for case in compared} == {"right"}
    assert {case.theirs.remark for case in compared} == {"", "padded to 64 heads", "on bf16"}
    assert all(len(case.ours.replays_us) == 2 for case in run.cases)
    assert run.machine.hardware == {"target": "cpu"}
    assert run.machine.versions["PyTorch"] == torch.__version__
    assert {"mlac", "FlashMLA", "DeepGEMM", "FlashInfer"} < set(run.machine.versions)
    assert run.machine.environment == {"MLAC_BUNDLE": str(bundle)}

    tables = (tmp_path / "run.md").read_text()
    assert "| V4 | 8 | 3 | 2 | 64 + 128 |" in tables
    assert "| dense.h8.b2x1.c70 | context, 70 to 700 |" in tables
    dots = [f"{case.name}: {case.speedup:.2f}x" for case in compared]
    assert sorted(list_texts("run.svg", "title")[1:]) == sorted(dots)

    assert main(["--from", "run.json", "--tables", "again.md", "--chart", "again.svg"]) == 0
    assert (tmp_path / "again.md").read_text() == tables
    assert (tmp_path / "again.svg").read_text() == (tmp_path / "run.svg").read_text()


def test_the_fastest_installed_peer_is_taken(bench, peers, monkeypatch):
    def few_heads(q, *arguments):
        assert q.shape[1] in (8, 16)
        return compat.flash_mla_sparse_fwd(q, *arguments)

    def third_version(*arguments, fa_version, **keywords):
        assert fa_version == 3
        return varlen_attention(*arguments, **keywords)

    def choose(scores, lengths, tables, out, page_size, plan):
        assert (tables, plan) == (None, len(lengths))
        out.copy_(scores.topk(out.shape[1]).indices)

    modules = {
        "vLLM's FlashMLA": SimpleNamespace(flash_mla_sparse_fwd=few_heads),
        "vLLM's FlashAttention-3": SimpleNamespace(flash_attn_varlen_func=third_version),
        "SGLang": SimpleNamespace(plan_topk_v2=len, topk_transform_paged_v2=choose),
    }
    for name, module in modules.items():
        monkeypatch.setitem(sys.modules, PEERS[name].module, module)
    monkeypatch.setitem(sys.modules, "flash_attn_interface", None)
    run = bench("--only", "^prefill.v32|causal.h4|topk")
    assert [(case.peer, case.theirs.status, case.theirs.remark) for case in run.cases] == [
        ("vLLM's FlashMLA", "right", ""),
        ("vLLM's FlashMLA", "right", "padded to 16 heads"),
        ("vLLM's FlashAttention-3", "right", ""),
        ("SGLang", "right", ""),
    ]


def test_sglangs_flash_mla_is_asked_for_its_legacy_kernels(bench, peers):
    def need_flag(function):
        def call(*arguments, use_legacy=False, **keywords):
            assert use_legacy
            return function(*arguments, **keywords)

        return call

    module = peers.flash_mla
    module.has_legacy = lambda: True
    module.flash_mla_sparse_fwd = need_flag(sparse_fwd)
    module.flash_mla_with_kvcache = need_flag(compat.flash_mla_with_kvcache)
    run = bench("--only", "^prefill.v4|^decode.v4[.]|^dense.h8.b3")
    assert [case.theirs.status for case in run.cases] == ["right"] * 3
    assert "SGLang's" in run.machine.versions["FlashMLA"]


def test_a_run_is_set_against_an_earlier_one(bench, capsys, tmp_path):
    [earlier] = bench("--only", "shuffled").cases
    (tmp_path / "run.json").rename("earlier.json")
    both, new = bench("--only", "shuffled|topk", "--against", "earlier.json").cases
    assert (both.peer, both.theirs) == ("earlier mlac", earlier.ours)
    assert (new.theirs.status, new.overlap) == ("missing", None)
    assert f"{both.speedup:.2f}x | union {both.overlap.union:.2f} of 5" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("selection", "unions"),
    [
        ("close", [1.12, 1.26, 1.47]),
        ("loose", [1.39, 1.91, 2.66]),
        ("unrelated", [1.94, 3.64, 6.45]),
        ("alternating", [1.53, 2.45, 3.96]),
    ],
)
def test_selections_overlap_as_documented(monkeypatch, selection, unions):
    monkeypatch.setattr(_selections, "_SCORES_AT_ONCE", 2**19)
    torch.manual_seed(0)
    indices = _selections.select(torch.arange(16384 - 128, 16384), 1024, selection)
    found = [_selections.measure_union([indices], group) for group in (2, 4, 8)]
    assert found == pytest.approx(unions, rel=0.03)


@pytest.mark.parametrize("shuffled", [False, True])
def test_a_first_chunk_has_earlier_keys_and_then_minus_one(shuffled):
    rows = _selections.select(torch.arange(40), 32, "loose", shuffled).tolist()
    for query, row in enumerate(rows):
        valid = row[: query + 1]
        assert set(row[query + 1 :]) <= {-1}
        assert len(set(valid) - {-1}) == len(valid)
        assert max(valid) == query
    assert (rows[-1] != sorted(rows[-1])) == shuffled


def test_a_union_counts_each_caches_valid_indices():
    indices = torch.tensor([[7, 2, 5], [9, 5, -1], [1, 3, 4]])
    assert _selections.measure_union([indices], 2) == 4 / 2.5
    assert _selections.measure_union([indices, torch.full((3, 1), 7)], 2) == 5 / 3.5


def spoil(function, change):
    def spoiled(*arguments, **keywords):
        result = function(*arguments, **keywords)
        change(result)
        return result

    return spoiled


@pytest.mark.parametrize(
    ("case", "module", "function", "change"),
    [
        ("^prefill.v4", "flash_mla", "flash_mla_sparse_fwd", lambda r: r[0][2].mul_(1.02)),
        ("^decode.v4[.]", "flash_mla", "flash_mla_with_kvcache", lambda r: r[1].add_(0.01)),
        ("^dense.h8.b3", "flash_mla", "flash_mla_with_kvcache", lambda r: r[0][1].fill_(torch.nan)),
        ("^ragged.fp8.*c150$", "flash_mla", "flash_mla_with_kvcache", lambda r: r[0][-1].zero_()),
        ("^index.prefill", "deep_gemm", "fp8_mqa_logits", lambda r: r[-1, -1].add_(100)),
        ("^index.decode", "deep_gemm", "fp8_paged_mqa_logits", lambda r: r[3].mul_(1.002)),
        ("^fp8_prefill.v4", "flash_mla", "flash_mla_with_kvcache", lambda r: r[0][0, 9].mul_(1.02)),
        ("^causal.h4", "flash_attn_interface", "flash_attn_varlen_func", lambda r: r[-1].zero_()),
        ("^m3.fp8.b2", "flashinfer.msa_ops", "msa_sparse_attention", lambda r: r[9].mul_(1.02)),
        ("^topk", "flashinfer", "top_k", lambda r: r[1][1, 0].copy_(r[1][1, 1])),
    ],
)
def test_a_wrong_peer_gives_no_speedup(bench, peers, capsys, case, module, function, change):
    peer = getattr(peers, module)
    setattr(peer, function, spoil(getattr(peer, function), change))
    [found] = bench("--only", case).cases
    assert (found.ours.status, found.theirs.status, found.speedup) == ("right", "wrong", None)
    assert f"{found.name}: {found.peer} WRONG" in capsys.readouterr().out


def test_a_wrong_mlac_fails_the_command_and_shows_in_the_chart(bench, monkeypatch):
    spoiled = spoil(compat.fp4_indexer_block_scores, lambda r: r.nan_to_num_(neginf=0).add_(1))
    monkeypatch.setattr(compat, "fp4_indexer_block_scores", spoiled)
    run = bench("--only", "blocks|topk", "--chart", "run.svg", status=1)
    assert [case.ours.status for case in run.cases] == ["wrong", "right"]
    assert "1 wrong or failed" in list_texts("run.svg", "text")


def refuse(*arguments):
    raise AssertionError("unsupported chip\nand a backtrace")


@pytest.mark.parametrize(
    ("function", "remark"),
    [
        (refuse, "AssertionError: unsupported chip"),
        (lambda *_: os._exit(1), "its process died, or took over 3 s"),
        (lambda *_: time.sleep(60), "its process died, or took over 3 s"),
    ],
    ids=["raises", "dies", "hangs"],
)
def test_a_peer_that_fails_loses_no_other_result(bench, peers, function, remark):
    peers.flash_mla.flash_mla_sparse_fwd = function
    first, second = bench("--only", "^prefill.v4|topk", "--timeout", "3").cases
    assert first.theirs == Outcome("failed", remark)
    assert (first.ours.status, second.ours.status, second.theirs.status) == ("right",) * 3


def test_results_are_saved_as_they_come(bench, peers, capsys, tmp_path):
    def copy_file(_):
        (tmp_path / "early.json").write_bytes((tmp_path / "run.json").read_bytes())

    peers.flash_mla.flash_mla_sparse_fwd = spoil(sparse_fwd, copy_file)
    bench("--only", "^prefill.v4|topk")
    first, second = Run.load(tmp_path / "early.json").cases
    assert (first.ours.status, first.theirs.status) == ("right", "not run")
    assert second.ours.status == "not run"
    assert main(["--from", "early.json"]) == 0
    assert "cut short: 1 of 2 cases" in capsys.readouterr().out


def test_absent_peers_are_named_and_mlac_is_not_its_own(bench, peers, monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "flashinfer", None)
    peers.flash_mla.flash_mla_sparse_fwd = compat.flash_mla_sparse_fwd
    run = bench("--only", "^prefill.v4|topk", "--chart", "run.svg", status=2)
    assert "nothing to chart" in capsys.readouterr().err
    assert set(run.machine.missing) == {"FlashMLA", "vLLM's FlashMLA", "SGLang", "FlashInfer"}
    assert "mlac's own" in run.machine.missing["FlashMLA"]
    assert {(case.ours.status, case.theirs.status) for case in run.cases} == {("right", "missing")}


def save_run(path, *cases, device="A chip"):
    Run(Machine(device, {}, {}, {}, {}), "2026-01-01", 7, 0.1, list(cases)).save(path)
    return str(path)


def make_case(name, ours, theirs=None, shape=None, family="Dense decode", tenth=None):
    outcomes = Outcome("right", us=ours), Outcome("right", us=theirs) if theirs else Outcome()
    return Case(name, "main", family, shape or {}, "Peer" if theirs else None, tenth, *outcomes)


def test_tables_and_chart_give_the_files_figures(tmp_path, capsys):
    source = save_run(
        tmp_path / "run.json",
        make_case("fast", 12.34, 49.36, {"heads": 16, "context": 8192, "varied": False}),
        make_case("slow", 2000, 500, {"heads": 128, "context": 2500, "varied": False}),
        make_case("small", 10, shape={"requests": 2}),
        make_case("large", 125, shape={"requests": 20}, tenth="small"),
    )
    assert main(["--from", source]) == 0
    tables = capsys.readouterr().out
    assert (
        "| Heads | Context | mlac, µs | Peer, µs | Speed-up |\n|---|---|---|---|---|\n"
        "| 16 | 8K | 12.3 | 49.4 | 4.00 |\n| 128 | 2,500 | 2,000 | 500 | 0.25 |\n"
    ) in tables
    assert "| small | requests, 2 to 20 | 10.0 | 125 | 12.5 |" in tables
    assert "geometric mean 1.00x over 2 of 4 cases, from 0.25x (slow) to 4.00x" in tables
    assert "12.5x the time (large), OVER the limit" in tables

    assert main(["--from", source, "--chart", str(tmp_path / "run.svg")]) == 0
    chart = ElementTree.parse(tmp_path / "run.svg")
    ticks = {text.text: text.get("x") for text in chart.iter(SVG + "text")}
    assert [dot.get("cx") for dot in chart.iter(SVG + "circle")] == [ticks["0.25x"], ticks["4x"]]


def test_names_from_a_file_stay_text(tmp_path):
    name, shown = '<script>"&|</script>\0\n\ud800', '<script>"&|</script>   '
    case = make_case(name, 1, 2, {name: name}, family=name)
    case.suite = case.peer = case.theirs.remark = name
    source = save_run(tmp_path / "run.json", case, device=name)
    chart, tables = tmp_path / "run.svg", tmp_path / "run.md"
    assert main(["--from", source, "--chart", str(chart), "--tables", str(tables)]) == 0
    tags = {element.tag.removeprefix(SVG) for element in ElementTree.parse(chart).iter()}
    assert tags == {"svg", "title", "text", "line", "circle"}
    assert {shown, f"against {shown}"} < set(list_texts(chart, "text"))
    assert list_texts(chart, "title") == [f"mlac's speed-up on {shown}", f"{shown}: 2.00x"]
    assert not re.search(r"(?<!\\)<|&\|", tables.read_text())


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"format": 1', '"format": 2', "its format is 2"),
        ('"us": 5', '"us": "5"', "us cannot be '5'"),
        ('"us": 5', '"us": NaN', "nan is no time"),
        ('"right"', '"fine"', "status cannot be 'fine'"),
        ('"family"', '"kin"', "'kin'"),
        ("{", "", "is not a file that --json wrote"),
    ],
)
def test_a_damaged_file_is_refused(tmp_path, capsys, old, new, message):
    path = tmp_path / "run.json"
    save_run(path, make_case("case", 5, 6))
    path.write_text(path.read_text().replace(old, new))
    assert main(["--from", str(path)]) == 2
    assert message in capsys.readouterr().err


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--only", "nothing"], "no case matches"),
        (["--only", "("], "not a regular expression"),
        (["--replays", "0"], "at least 1"),
        (["--rest", "nan"], "a number of seconds"),
        (["--timeout", "0"], "above 0"),
        (["--suite", "main"], "need a GPU"),
        (["--chart", "absent/run.svg"], "no folder absent"),
        (["--tables", "."], "not a regular file"),
        (["--chart", "run.json"], "different files"),
        (["--against", "run.json"], "different files"),
        (["--against", "absent.json"], "absent.json"),
        (["--from", "run.json"], "neither --json nor --only"),
    ],
)
def test_bad_options_leave_an_earlier_file(tmp_path, monkeypatch, capsys, options, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "run.json").write_text('"earlier"')
    assert main([*TINY, "--json", "run.json", *options]) == 2
    assert message in capsys.readouterr().err
    assert json.loads((tmp_path / "run.json").read_text()) == "earlier"


@pytest.mark.filterwarnings("error:'lossy' changes nothing")
def test_gfx942_gets_the_fp8_that_it_multiplies(monkeypatch, capsys):
    monkeypatch.setenv("MLAC_TARGET", "gfx942")
    assert main([*TINY, "--only", r"fp8.*lossy|^index"]) == 0
    assert "lossy_fp8" in "".join(capsys.readouterr())


def test_no_case_runs_twice_and_tiny_has_each_kind():
    def list_kinds(planned):
        return {(c.family, c.shape.get("model"), c.shape.get("format")) for c, _ in planned}

    every = re.compile("")
    planned = plan(SUITES, every)
    assert len({case.name for case, _ in planned}) == len(planned)
    assert len({shape for _, shape in planned}) == len(planned)
    assert list_kinds(planned) == list_kinds(plan(["tiny"], every))
    assert [bool(case.peer) for case, _ in planned if case.suite == "between"] == [True] * 20
    assert plan(["lossy", "main"], every) == plan(["main", "lossy"], every)

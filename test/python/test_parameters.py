"""Each parameter of each public function changes the result or is refused. None is ignored."""

import inspect
import re
from pathlib import Path
from typing import Any, NamedTuple

import pytest
import torch
import torch.distributed as dist
from torch.testing._internal.distributed.fake_pg import FakeStore

import mlac
from calls import (
    NAMES,
    PAGE,
    PROGRAM,
    Call,
    below,
    codes,
    exponents,
    ints,
    make_call,
    normal,
    positive,
)
from layouts import FN
from mlac import View, compat
from places import as_bytes
from stock import run_compiler

# What the original of a compat function takes and has no use for either, or needs only to plan.
FLASH_MLA = {"tile_scheduler_metadata", "num_splits", "is_fp8_kvcache"}
VESTIGIAL = {
    "compat.get_mla_metadata": {"args", "kwargs"},
    "compat.get_paged_mqa_logits_metadata": {"context_lens", "block_kv", "indices"},
    "compat.get_sparse_mqa_logits_metadata": {"num_kv_tokens", "qk_dtype"},
    "compat.get_paged_sparse_mqa_logits_metadata": {"indices", "page_kv", "qk_dtype"},
    "compat.fp8_fp4_paged_mqa_logits": {"schedule_meta", "indices"},
    "compat.flash_mla_with_kvcache": FLASH_MLA,
    "compat.dpsk_v4_fp8_attention_fwd": FLASH_MLA | {"block_table", "cache_seqlens", "causal"},
    "compat.fp8_paged_mqa_logits": {"schedule_meta"},
    "compat.tilelang_fp8_paged_mqa_logits": {"deep_gemm_metadata"},
    "compat.fp4_indexer_block_scores": {"max_seqlen_q"},
}


def list_functions():
    yield "Function.__call__", mlac.Function.__call__
    for prefix, module in (("", mlac), ("compat.", compat), ("distributed.", mlac.distributed)):
        for name in module.__all__:
            if inspect.isfunction(function := getattr(module, name)):
                yield prefix + name, function


def list_parameters():
    """A View stands for its fields."""
    for name, function in list_functions():
        for parameter in inspect.signature(function).parameters.values():
            if parameter.annotation in (View, View | None):
                yield from ((name, f"{parameter.name}.{field}") for field in View._fields)
            elif parameter.name not in VESTIGIAL.get(name, set()) | {"self"}:
                yield name, parameter.name


class Changes(NamedTuple):
    """The value gives another result than the call does without it, both with `beside`."""

    value: Any
    beside: dict[str, Any] | None = None
    needs: dict[str, Any] | None = None
    """Arguments that must change with it, for the call to stay valid."""


class Refused(Changes):
    """The error names the parameter."""


class Receives(Changes):
    """The value is the index of the result that a tensor passed here receives."""


def list_view_cases(view, beside):
    """Of a view with indices, over pages."""
    cache, fp8 = f"{view}.cache", {f"{view}.cache": codes(4, PAGE, 1, 64)}
    flat = {cache: normal(40, 1, 64), f"{view}.table": None}
    values = {f"{owner}.values": normal(4, PAGE, 1, 64) for owner in {"view", view}}
    scaled = {
        f"{owner}.{field}": make(4, PAGE, 1, width)
        for owner in sorted({"view", view})
        for field, make, width in (
            ("cache", codes, 64),
            ("values", codes, 64),
            ("scales", positive, 1),
            ("value_scales", positive, 1),
        )
    }
    cases = {
        "cache": Changes(normal(4, PAGE, 1, 64)),
        "indices": Changes(below(PAGE, 2, 2, 8)),
        "table": Changes(ints([1, 2], [3, 0])),
        "lengths": Changes(ints(3, 5)),
        "offsets": Changes(ints(3, 20, 40), flat),
        "values": Changes(normal(4, PAGE, 1, 64), values),
        "scales": Changes(positive(4, PAGE, 1, 1), fp8),
        "tensor_scale": Changes(0.5),
        "block": Changes(2),
        "by_request": Changes(True, flat | {cache: normal(2, PAGE, 1, 64)}),
        "fnuz": Changes(True, fp8),
        "format": Changes("fp8_fnuz", fp8),
        "value_scales": Changes(positive(4, PAGE, 1, 1), scaled),
    }
    return {
        f"{view}.{field}": case._replace(beside=beside | (case.beside or {}))
        for field, case in cases.items()
    }


def list_cases():
    """By "function:parameter", or else by parameter. A tensor with neither is drawn again."""
    indices, sink = below(32, 2, 2, 8), Changes(positive(4))
    sparse, causal = {"view.indices": indices}, {"causal": True}
    second = View(normal(4, PAGE, 1, 64), below(32, 2, 2, 8))
    fp8_pages, fp8_rows = codes(4, PAGE, 1, 64), codes(PAGE, 1, 64)
    extra = {"indices": indices, "extra_k_cache": second.cache, "extra_indices_in_kvcache": indices}
    fp4 = {"q": codes(2, 2, 4, 32), "q_scales": exponents(2, 2, 4, 2)}
    table = {"table": ints([2, 0, 4], [1, 3, 5]), "page_size": PAGE}
    with_negative_zeros = fp8_pages.clone()
    with_negative_zeros[:, ::2, :, 0] = 0x80
    cases = {
        **list_view_cases("view", sparse),
        **list_view_cases("extra", sparse | {"extra": second}),
        **{
            f"{function}:{name}": Refused(case.value)
            if name in ("view.values", "view.value_scales")
            or (function == "block_scores" and name in ("view.indices", "view.block"))
            else case._replace(beside=sparse)
            if name == "view.block"
            else case
            for function in ("token_scores", "block_scores", "select", "distributed.select")
            for name, case in list_view_cases("view", {}).items()
        },
        **{
            f"decode:{name.removeprefix('view.')}": case._replace(
                beside={own.removeprefix("view."): value for own, value in case.beside.items()}
            )
            for name, case in list_view_cases("view", sparse).items()
        },
        "window": Changes(3, causal),
        "decode:window": Changes(3),
        "tail": Changes(True, causal | {"key_stride": 2}),
        "relu": Changes(False),
        **dict.fromkeys(["select:causal", "distributed.select:causal"], Changes(True, {"k": 32})),
        **{
            f"compat.fp8_fp4_{paged}mqa_logits:clean_logits": Changes(
                False, {"out": torch.zeros(shape)}
            )
            for paged, shape in (("", (2, 20)), ("paged_", (4, 32)))
        },
        **dict.fromkeys(["token_scores:dtype", "logits_dtype"], Changes(torch.bfloat16)),
        **dict.fromkeys(["num_max_sparse_blocks", "sparse_block_kv"], Refused(2)),
        "use_unaligned_ks": Refused(True),
        "sparse_kv_block_indices": Changes(below(5, 2, 8)),
        "compat.get_sparse_mqa_logits_metadata:use_unaligned_ks": Changes(True),
        **{
            f"compat.get_{paged}sparse_mqa_logits_metadata:sparse_block_kv": Changes(2)
            for paged in ("", "paged_")
        },
        **dict.fromkeys(["scale", "sm_scale", "softmax_scale"], Changes(0.3)),
        **dict.fromkeys(["q_scale", "descale_q", "descale_k", "kv_scale"], Changes(0.5)),
        **dict.fromkeys(["sink", "attn_sink"], sink),
        **dict.fromkeys(["causal", "f32"], Changes(True)),
        **dict.fromkeys(["k", "topk", "columns", "first", "last"], Changes(5)),
        **dict.fromkeys(["max_context_len", "max_seq_len", "max_seqlen_k"], Changes(5)),
        **dict.fromkeys(["clean", "clean_logits"], Changes(False)),
        **dict.fromkeys(["table", "block_table", "page_table"], Changes(ints([1, 2], [3, 0]))),
        **dict.fromkeys(["lengths", "cache_seqlens", "context_lens"], Changes(ints(3, 5))),
        **dict.fromkeys(["seq_lens", "slots", "row_starts", "topk_length"], Changes(ints(3, 5))),
        **dict.fromkeys(["cu_seq_len_k_start", "cu_seq_len_k_end"], Changes(ints(3, 5))),
        **dict.fromkeys(["starts", "ends"], Changes(ints([3, 5], [1, 2]))),
        **dict.fromkeys(["qo_indptr", "kv_indptr"], Changes(ints(0, 2, 2))),
        **dict.fromkeys(["cu_seqlens_q", "cu_seqlens_k", "cu_page_offsets"], Changes(ints(0, 1))),
        "out": Receives(0),
        "lse": Receives(1),
        "quantize:scales": Receives(1),
        "Function.__call__:arguments": Changes(0.3),
        "workspace": Refused(torch.empty(8)[::2]),
        "offset": Changes(3, causal),
        "key_stride": Changes(2, causal | {"offset": 10}),
        "relative": Changes(True, {"starts": ints([3, 5], [1, 2])}),
        "dtype": Changes(torch.float16),
        "block": Changes(32),
        "q_scales": Changes(exponents(2, 2, 4, 2), fp4),
        "q_format": Changes(
            "fp8_by_64_fnuz", {"q": codes(2, 2, 4, 64), "q_scales": positive(2, 2, 4, 1)}
        ),
        "indices": Changes(indices),
        **dict.fromkeys(["select:slots", "distributed.select:slots"], Changes(True)),
        # A positive factor on every key would change no ranking. 0x80 is NaN only as fnuz.
        **{
            f"{function}:view.{field}": Changes(value, {"view.cache": with_negative_zeros})
            for function in ("select", "distributed.select")
            for field, value in (("tensor_scale", -1.0), ("fnuz", True), ("format", "fp8_fnuz"))
        },
        **dict.fromkeys(
            ["select:q_format", "distributed.select:q_format"],
            Changes(
                "fp8_by_64_fnuz",
                {
                    "q": codes(2, 2, 4, 64).index_fill(-1, torch.tensor(0), 0x80),
                    "q_scales": positive(2, 2, 4, 1),
                },
            ),
        ),
        **dict.fromkeys(["select:last", "distributed.select:last"], Changes(15)),
        "topk:starts": Changes(ints(3, 5)),
        "topk:table": Changes(table["table"].flip(1), table),
        "page_size": Changes(20, table),
        "tensor_scale": Changes(0.5),
        "scales": Changes(positive(4, PAGE, 1, 1), {"cache": fp8_pages}),
        "format": Changes("fp8_fnuz", {"cache": fp8_pages}),
        "quantize:format": Changes("mxfp4"),
        "gather:fnuz": Changes(True, {"cache": fp8_pages}),
        "block_size": Changes(64),
        "scale_fmt": Changes("ue8m0"),
        "fnuz": Changes(True),
        "compat.tilelang_sparse_fwd:fnuz": Changes(True, {"kv": fp8_rows}),
        "compat.mla_decode_ragged:fnuz": Changes(True, {"kv": fp8_rows}),
        "compat.mla_decode_ragged:format": Changes("fp8_fnuz", {"kv": fp8_rows}),
        **{
            f"compat.{name}_mqa_logits:fnuz": Changes(True, {"kv": (codes(20, 128), positive(20))})
            for name in ("fp8", "fp8_fp4", "fp8_fp4_sparse")
        },
        "compat.fp8_index:fnuz": Changes(True, {"k": codes(2, 9, 128)}),
        "compat.fp8_index:k": None,
        "compat.fp4_indexer_block_scores:q_scale": None,
        "compat.fp4_indexer_reorder_scales:q_scale": None,
        "compat.flash_mla_sparse_fwd:indices": None,
        "compat.tilelang_sparse_fwd:indices": None,
        "extra_k_cache": Changes(normal(4, PAGE, 1, 64), extra),
        "extra_indices_in_kvcache": Changes(second.indices, extra),
        "extra_topk_length": Changes(ints(3, 5), extra),
        "extra_fnuz": Changes(True, extra | {"extra_k_cache": fp8_pages}),
        "kv_indices": Changes(ints(0, 1)),
        "qo_offset": Changes(ints(3), causal),
        "fp4_format": Changes(
            "nvfp4", needs={"q_scale": codes(3, 2, 8), "k_scale": codes(2, 1, 128, 8)}
        ),
        "scale_layout": Changes(
            "preordered_mma", needs={"q_scale": exponents(2, 512), "k_scale": exponents(2, 512)}
        ),
        "num_sms": Changes(3),
        # The two ranks here hold the same keys. test_distributed.py shows what it does.
        "interleave": Refused(0),
    }
    for function in ("compat.flash_mla_with_kvcache", "compat.dpsk_v4_fp8_attention_fwd"):
        cases |= {
            f"{function}:fnuz": Changes(True, {"k_cache": fp8_pages}),
            f"{function}:topk_length": Changes(ints(3, 5), {"indices": indices}),
            f"{function}:indices": Changes(second.indices),
        }
    return cases


def find_case(name, parameter, call):
    torch.manual_seed(2)
    cases = list_cases()
    if parameter in ("d_v", "head_dim_v"):
        wide = {n: call.get(n) for n in ("q", "cache", "k_cache", "kv") if n in call.arguments}
        wide |= {"view.cache": call.get("view.cache")} if "view" in call.arguments else {}
        wide = {n: normal(*tensor.shape[:-1], 128) for n, tensor in wide.items()}
        return Changes(64, wide | {parameter: 128})
    if parameter == "query_offsets":
        flat = {"q": call.get("q")[0], parameter: ints(0, 1, 2)}
        flat |= {"weights": call.get("weights")[0]} if "weights" in call.arguments else {}
        return Changes(ints(0, 0, 2), flat)
    if parameter == "lossy":
        cache = next(n for n in ("view", "cache", "kv") if n in call.arguments)
        cache = "view.cache" if cache == "view" else cache
        return Changes("fp8", {cache: call.get(cache).to(FN)})
    if parameter == "group":
        return Changes(dist.new_group([0]))
    if case := cases.get(f"{name}:{parameter}", cases.get(parameter)):
        return case
    assert call.get(parameter) is not None, f"'{parameter}' of {name} needs a case"
    return Changes(make_any_call(name, seed=1).get(parameter))


def make_metadata_call(name):
    """Its result is that of the call which takes the metadata."""
    user = make_call(name.replace("get_", "fp8_fp4_").removesuffix("_metadata"))
    maker, known = getattr(compat, name.removeprefix("compat.")), user.get("metadata")
    values = {
        "cu_seq_len_k_start": known.starts,
        "cu_seq_len_k_end": known.ends,
        "context_lens": known.ends,
        "block_table": known.table,
        "sparse_kv_block_indices": known.blocks,
        "sparse_block_kv": known.block,
    }

    def score(**arguments):
        repeated = {key: arguments[key] for key in arguments if user.takes(key)}
        return user.change(repeated | {"metadata": maker(**arguments)}).run()

    return Call(score, {key: values.get(key) for key in inspect.signature(maker).parameters})


def make_any_call(name, seed=0):
    if name in NAMES:
        return make_call(name, seed)
    if name in ("distributed.attention", "distributed.select"):
        own = name.removeprefix("distributed.")
        return Call(getattr(mlac.distributed, own), make_call(own, seed).arguments)
    if name == "distributed.topk":
        return Call(mlac.distributed.topk, make_call("topk", seed).arguments | {"interleave": 4})
    if name.endswith("sparse_mqa_logits_metadata"):
        return make_metadata_call(name)
    assert name == "compat.get_paged_mqa_logits_metadata", f"{name} needs a call"
    arguments = {"context_lens": ints(1), "block_kv": 64, "num_sms": 2}
    return Call(compat.get_paged_mqa_logits_metadata, arguments)


@pytest.fixture(autouse=True)
def _two_ranks(request):
    """A stand-in group, in which every rank sends what this one does."""
    is_needed = "distributed" in request.node.name
    if is_needed:
        dist.init_process_group("fake", store=FakeStore(), rank=0, world_size=2)
    yield
    if is_needed:
        dist.destroy_process_group()


def read_bits(call):
    results = call.map_tensors(torch.clone).run()
    return [(result.shape, as_bytes(result).tolist()) for result in results]


def check_workspace_size(parameter):
    q, view = (make_call("attention").get(name) for name in ("q", "view"))
    function, args, kwargs, refused = {
        "function": (mlac.decode, (q, view), {"scale": 1}, "'view.cache'"),
        "args": (mlac.attention, (q.float(), view), {"scale": 1}, "'q'"),
        "kwargs": (mlac.attention, (q, view), {"scale": "1"}, "'scale'"),
    }[parameter]
    with pytest.raises(mlac.ArgumentError, match=refused):
        mlac.workspace_size(function, *args, **kwargs)


def check_processor_limit(monkeypatch):
    """The division of the keys shows in the workspace's size, and in the result's last bits."""
    monkeypatch.setenv("MLAC_TARGET", "sm_90a")
    call = make_call("attention").change({"view": View(normal(2000, 1, 64)), "f32": True})
    call = call.change({"q": call.get("q")[0]})

    def observe(limit, processors):
        monkeypatch.setenv("MLAC_SIM_PROCESSORS", str(processors))
        mlac.limit_processors(limit)
        try:
            return mlac.workspace_size(call.function, **call.arguments), read_bits(call)
        finally:
            mlac.limit_processors(None)

    assert observe(2, 8) == observe(None, 2) == observe(2**40, 2) != observe(None, 8)
    for wrong in (0, -1, 1.5):
        with pytest.raises(mlac.ArgumentError, match="'count'"):
            mlac.limit_processors(wrong)


def check_program_maker(name, parameter, folder):
    bundle, missing = folder / "program.mlab", Path("missing")
    if name == "load":
        run_compiler("-", "--target=cpu", "-o", bundle, text=PROGRAM.encode())
        arguments = {"path": bundle}
    else:
        arguments = {"source": PROGRAM}
    value = {
        "source": missing,
        "path": missing,
        "presets": missing,
        "target": "sm_80" if name == "load" else "missing",
        "schedule": "missing",
        "device": "meta",
    }[parameter]
    function = getattr(mlac, name)
    assert function(**arguments).best(positive(1, 9), 2).shape == (1, 2)
    with pytest.raises(mlac.Error, match=str(value)):
        function(**arguments | {parameter: value}).best(positive(1, 9), 2)


def check_model_compiler(parameter, folder):
    config = Path(__file__).parents[1] / "tools/mla-compile/Inputs/models/latent.json"
    arguments = {"model": config, "output": folder / "model.mlab", "targets": "cpu"}
    value = {"tp": 7, "output": folder / "missing/model.mlab"}.get(parameter, "missing")
    with pytest.raises(mlac.CompileError, match="7 GPUs" if parameter == "tp" else "missing"):
        mlac.compile_model(**arguments | {parameter: value})


@pytest.mark.parametrize(("name", "parameter"), list(list_parameters()))
def test_it_changes_the_result_or_is_refused(name, parameter, monkeypatch, tmp_path):
    if name == "workspace_size":
        return check_workspace_size(parameter)
    if name == "limit_processors":
        return check_processor_limit(monkeypatch)
    if name == "compile_model":
        return check_model_compiler(parameter, tmp_path)
    if name in ("compile", "load"):
        return check_program_maker(name, parameter, tmp_path)
    if parameter == "lossy":
        monkeypatch.setenv("MLAC_TARGET", "sm_90a")
    if name == "Function.__call__":
        name, parameter = "program.attend", parameter.replace("arguments", "scale")
    call = make_any_call(name)
    case = find_case(name, parameter, call)
    call = call.change(case.beside or {})
    before = read_bits(call)
    if isinstance(case, Refused):
        with pytest.raises(mlac.ArgumentError, match=re.escape(f"'{parameter}'")):
            call.change({parameter: case.value}).run()
    elif isinstance(case, Receives):
        given = torch.zeros_like(call.run()[case.value])
        assert call.change({parameter: given}).run()[case.value] is given
        assert as_bytes(given).tolist() == before[case.value][1]
    else:
        assert read_bits(call.change({parameter: case.value, **(case.needs or {})})) != before


KEYS = normal(4, PAGE, 1, 64)
INDICES = below(32, 2, 2, 8)
SPARSE = {"view.indices": INDICES}
EXTRA = {"indices": INDICES, "extra_k_cache": KEYS, "extra_indices_in_kvcache": INDICES}


@pytest.mark.parametrize(
    ("name", "changes", "refused"),
    [
        *[
            (name, {"offset": 0}, "offset")
            for name in ("attention", "token_scores", "block_scores")
        ],
        *[(name, {"view.fnuz": True}, "view.fnuz") for name in ("attention", "token_scores")],
        ("attention", {"view.cache": KEYS.to(FN), "view.fnuz": True}, "view.fnuz"),
        ("attention", {"view.block": 4}, "view.block"),
        ("attention", {"view.by_request": True}, "view.by_request"),
        (
            "attention",
            {"view": View(KEYS.to(FN), values=KEYS.to(FN), scales=positive(4, PAGE, 1, 1))},
            "view.scales",
        ),
        ("attention", {"extra": View(None, INDICES)}, "extra.cache"),
        ("attention", {"extra": View(KEYS, INDICES)}, "extra.indices"),
        ("attention", {"extra": View(KEYS, values=KEYS)}, "extra.values"),
        ("attention", {"extra": View(KEYS, fnuz=True)}, "extra.fnuz"),
        ("attention", {"extra": View(KEYS), "causal": True}, "causal"),
        ("attention", {"window": 4}, "window"),
        ("decode", {"indices": INDICES, "window": 4}, "window"),
        ("select", {"tail": True}, "tail"),
        ("select", {"block": 4, "slots": True}, "slots"),
        ("select", SPARSE | {"block": 4}, "block"),
        ("token_scores", {"block": 4, "dtype": torch.bfloat16}, "dtype"),
        ("token_scores", {"key_stride": 4}, "key_stride"),
        ("token_scores", {"relative": True}, "relative"),
        ("select", {"relative": True}, "relative"),
        ("select", {"relative": True, "starts": ints([3, 5], [1, 2]), "slots": True}, "relative"),
        ("block_scores", {"q_format": "mxfp4"}, "q_format"),
        ("gather", {"fnuz": True}, "fnuz"),
        (
            "quantize",
            {"rows": normal(2, 576), "format": "deepseek_v32", "scales": positive(2, 4)},
            "scales",
        ),
        ("compat.act_quant", {"fnuz": True, "out": normal(2, 128, dtype=FN)}, "fnuz"),
        ("compat.fp4_indexer_block_scores", {"qo_offset": ints(3)}, "qo_offset"),
        ("compat.fp8_paged_mqa_logits", {"kv_cache": codes(4, PAGE, 1, 68), "fnuz": True}, "fnuz"),
        ("compat.flash_mla_with_kvcache", {"indices": INDICES, "fnuz": True}, "fnuz"),
        ("compat.flash_mla_with_kvcache", {"indices": INDICES, "extra_fnuz": True}, "extra_fnuz"),
        ("compat.flash_mla_with_kvcache", EXTRA | {"extra_fnuz": True}, "extra_fnuz"),
        ("compat.flash_mla_with_kvcache", {"extra_fnuz": True}, "extra_"),
        *[
            (f"compat.{name}", {"fnuz": True}, "fnuz")
            for name in (
                "flash_mla_with_kvcache",
                "tilelang_sparse_fwd",
                "mla_decode_ragged",
                "fp8_mqa_logits",
                "fp8_index",
            )
        ],
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_where_it_would_have_no_effect_it_is_refused(name, changes, refused):
    with pytest.raises(mlac.ArgumentError, match=re.escape(f"'{refused}'")):
        make_call(name).change(changes).run()


@pytest.mark.parametrize(
    ("name", "changes", "refused"),
    [
        *[
            (name, {"view": KEYS}, "view")
            for name in ("attention", "token_scores", "block_scores", "select")
        ],
        ("attention", {"extra": KEYS}, "extra"),
        ("select", {"causal": True, "key_stride": 0}, "key_stride"),
        ("select", {"last": 2**32 + 1}, "last"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_mistaken_value_is_named(name, changes, refused):
    with pytest.raises(mlac.ArgumentError, match=re.escape(f"'{refused}'")):
        make_call(name).change(changes).run()

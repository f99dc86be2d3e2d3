"""Draws an attention program."""

import math

import formats
from dice import Dice
from formats import MAX_WIDTH, WIDTH_GRANULE, WIDTH_STEP, Format
from program import Program, Static, Value, list_names, list_types, tensor_type
from schedules import Reader
from score_regions import draw_score_region
from targets import Target
from traits import draw_traits
from views import (
    Gather,
    Queries,
    Rows,
    draw_long_queries,
    draw_position_clauses,
    draw_queries,
    draw_tensor_scale,
)

# These keep a draw near a second in the simulator.
MAX_QUERY_HEADS = 400
KEY_COUNTS = (1, 7, 33, 64, 65, 100, 128, 129, 192, 200, 257, 333, 450, 700)
MANY_KEY_COUNTS = (1500, 2176, 4100)
HEAD_GROUPS = (1, 2, 3, 4, 8, 9, 16, 16, 17, 32, 33, 48, 64, 64, 65, 126, 128, 129, 256)
OWN_VALUE_WIDTHS = (16, 64, 64, 80, 96, 128, 128, 128, 128, 192, 256, 256, 400, 512)
# In a long call. With the most heads no queries share a tile, but invalid slots are still dropped.
SELECTED_KEY_COUNTS = (33, 64, 65, 100, 128, 130, 200, 257, 450, 450, 1100)
FEW_HEAD_GROUPS = (1, 2, 3, 4, 4, 5, 8, 8, 8, 9, 12, 16, 16, 16, 17, 24, 32, 33, 65)


def _draw_rows(dice: Dice, is_long: bool) -> tuple[Rows, int]:
    """Also returns the width of the output."""
    element = dice.pick(["bf16", "bf16", "f16"])
    is_indexed = is_long or dice.chance(0.55)
    if dice.chance(0.2):
        # Wider pairs may be refused.
        width, value_width = (dice.pick(OWN_VALUE_WIDTHS) for _ in range(2))
        return Rows(width, element, value_width, is_indexed), value_width
    width = dice.pick([576, 576, 512, dice.between(1, 9) * 64, dice.between(1, 9) * 64])
    step = WIDTH_GRANULE
    if dice.chance(0.25):
        step = dice.pick([WIDTH_STEP, WIDTH_STEP, WIDTH_GRANULE])
        width = dice.between(1, dice.pick([256, MAX_WIDTH]) // step) * step
    any_width = dice.between(1, width // step) * step
    return Rows(width, element, 0, is_indexed), dice.pick([min(width, 512), any_width])


def _draw_format(
    dice: Dice, target: Target, rows: Rows, allows_planes: bool, is_lossy: bool
) -> tuple[str, Format]:
    width, fp8 = rows.width, formats.draw_fp8_type(dice, target)
    weights = {"plain": 1 if is_lossy else 10, "fp8": 8 if is_lossy else 3}
    has_fp4 = formats.holds_fp4(width)
    if rows.own_value_width:
        weights["row scales"] = 3
    else:
        weights["mxfp4"] = (8 if is_lossy and target.name == "gfx950" else 2) * has_fp4
    if not rows.own_value_width and not is_lossy:
        weights |= {"nvfp4": 2 * has_fp4, "made up": 4, "v3.2": 6 * (width == 576)}
        weights |= {"v4": 8 * (width == 512 and allows_planes), "v4.1": 8 * (width == 512)}
    kind = dice.weighted(weights)
    builders = {
        "plain": lambda: Format(rows.element, width),
        "fp8": lambda: Format(fp8, width),
        "mxfp4": lambda: formats.mxfp4(width, formats.draw_placement(dice, allows_planes)),
        "nvfp4": lambda: formats.nvfp4(width, formats.draw_placement(dice, allows_planes)),
        "made up": lambda: formats.draw_made_up(dice, width, rows.element, allows_planes),
        "v3.2": lambda: formats.deepseek_v32(fp8, rows.element, dice.chance(0.6)),
        "v4": lambda: formats.deepseek_v4(fp8, rows.element),
        "v4.1": lambda: formats.deepseek_v41(dice, fp8, allows_planes),
        "row scales": lambda: formats.row_scaled_fp8(width, fp8, "apart"),
    }
    return kind, builders[kind]()


def _draw_keys(dice: Dice, queries: Queries) -> int:
    has_many = queries.count * queries.heads <= 64 and queries.requests < 4 and dice.chance(0.3)
    return dice.pick(MANY_KEY_COUNTS if has_many else KEY_COUNTS)


def _draw_parts(
    dice: Dice,
    program: Program,
    target: Target,
    queries: Queries,
    rows: Rows,
    is_lossy: bool,
    all_keys: int | None,
) -> tuple[list[Gather], str | None]:
    """Also returns the `factors` that a schedule could multiply them as."""
    count = dice.weighted({1: 15 if queries.is_long else 30, 2: 4, 3: 1, 4: 1})
    parts: list[Gather] = []
    for number in range(count):
        suffix = str(number) if count > 1 else ""
        kind, format = _draw_format(dice, target, rows, queries.kv_heads == 1, is_lossy)
        scale = None
        if parts and dice.chance(0.5):
            scale = parts[0].tensor_scale
        elif dice.chance(0.8 if kind == "fp8" else 0.1):
            scale = draw_tensor_scale(dice, program, f"cache_scale{suffix}")
        keys = -(-(all_keys or _draw_keys(dice, queries)) // count)
        block = dice.pick([2, 4, 5, 16, 64, 128]) if rows.is_indexed and dice.chance(0.25) else 1
        parts.append(Gather(dice, program, queries, rows, format, keys, scale, suffix, block))
        if kind == "row scales":
            fp8 = formats.draw_fp8_type(dice, target)
            parts[-1].value_format = formats.row_scaled_fp8(rows.own_value_width, fp8, "apart")
    if (rows.width | rows.own_value_width) % WIDTH_GRANULE:
        return parts, None
    if is_lossy and count == 1 and format.element == target.multiplied_fp8:
        return parts, "fp8"
    is_scaled = is_lossy and count == 1 and kind == "mxfp4" and target.name == "gfx950"
    return parts, "scaled" if is_scaled else None


def _emit_view(program: Program, parts: list[Gather]) -> Value:
    views = [part.emit() for part in parts]
    if len(views) == 1:
        return views[0]
    view = Value("view", views[0].type)
    program.add_op([view], ["mla.concat_kv", list_names(views)], view.type)
    return view


def _draw_traits(dice: Dice, queries: Queries, has_null_sinks: bool) -> list[str]:
    traits = draw_traits(dice)
    if queries.is_long and "nan-keys" not in traits and dice.chance(0.3):
        traits.append("nan-keys")
    if has_null_sinks:
        traits = ["null-sinks", *(trait for trait in traits if trait not in ("sinks", "outliers"))]
    return traits


def _draw_options(dice: Dice, program: Program, queries: Queries) -> list[str]:
    clauses = []
    if dice.chance(0.3):
        sinks = [
            dice.weighted({8 * dice.fraction() - 2: 10, math.inf: 1, -math.inf: 1})
            for _ in range(queries.heads)
        ]
        clauses.append(program.given_tensor("sink", [queries.heads], "f32", sinks).clause("sink"))
    for clause, probability in (
        ("base2", 0.15),
        ("empty_lse(0x7F800000)", 0.15),
        ("batch_invariant", 0.02 if queries.is_long else 0.15),
    ):
        if dice.chance(probability):
            clauses.append(clause)
    if dice.chance(0.95):
        # Any number stays right, and a wrong one runs a variant that the heads would not pick.
        typical = dice.pick(HEAD_GROUPS) if dice.chance(0.15) else queries.heads // queries.kv_heads
        clauses.append(f"typical_heads({typical})")
    return clauses


def draw_attention(dice: Dice, program: Program, target: Target, long_on: int = 0) -> Reader:
    """With `long_on`, selections overlap, and the call is long on that many processors."""
    rows, value_width = _draw_rows(dice, long_on > 0)
    kv_heads = dice.weighted({1: 7, 2: 2, 3: 1})
    if long_on:
        group, keys = dice.pick(FEW_HEAD_GROUPS), dice.pick(SELECTED_KEY_COUNTS)
        may_share = group <= (8 if "host" in target.features else 32)
        queries = draw_long_queries(dice, group, kv_heads, keys, long_on * (1 if may_share else 4))
    else:
        group, keys = dice.pick(HEAD_GROUPS), None
        most = max(2, MAX_QUERY_HEADS // (group * kv_heads))
        queries = draw_queries(dice, group, kv_heads, min(most, 40 if rows.is_indexed else 150))
    is_lossy = dice.chance(0.25 if target.name in ("sm_90a", "gfx942", "gfx950") else 0.03)
    parts, factors = _draw_parts(dice, program, target, queries, rows, is_lossy, keys)
    view = _emit_view(program, parts)

    head_shape = [*queries.shape, queries.heads]
    query_type = formats.draw_fp8_type(dice, target) if dice.chance(0.12) else rows.element
    query = program.random_tensor("q", [*head_shape, Static(rows.width)], query_type)
    # The output is then only what the other keys add, so their scores must stay within the range
    # of the weights and of the output.
    has_null_sinks = dice.chance(0.15)
    sharpness = 1 if has_null_sinks else dice.weighted({1: 10, 4: 5, 8: 2, -1: 1, 0: 1})
    scale = program.scalar("scale", "f32", round(sharpness / math.sqrt(rows.width), 4))
    words = [f"mla.attention {query}, {view} scale({scale})"]
    words += draw_position_clauses(dice, program, queries, parts[0].keys, len(parts) == 1)
    if "causal" in words and dice.chance(0.4):
        words.append(f"window({dice.pick([1, 2, 31, 64, 128, 200, 2**31 - 1])})")
    words += _draw_options(dice, program, queries)
    if dice.chance(0.05 if query_type == rows.element else 0.7):
        words.append(draw_tensor_scale(dice, program, "q_scale").clause("query_scale"))
    if is_lossy:
        words.append(f"lossy({dice.pick(['fp8', 'fp4'])})")

    traits = _draw_traits(dice, queries, has_null_sinks)
    program.set_traits(traits)
    # Hopper's short sums, which the interpreter lacks, move large scores by more than it allows.
    has_large_scores = sharpness > 1 or "positive" in traits or "outliers" in traits
    program.needs_f32_sums = factors == "fp8" and target.name == "sm_90a" and has_large_scores

    would_underflow = has_null_sinks and rows.element == "f16"
    out_type = "f32" if dice.chance(0.15) or would_underflow else rows.element
    results = [
        Value("out", tensor_type([*head_shape, Static(value_width)], out_type)),
        Value("lse", tensor_type(head_shape, "f32")),
        Value("max_logits", tensor_type(head_shape, "f32")),
    ][: dice.between(2, 3)]
    program.add_op(results, words, f"{query.type}, {view.type} -> {list_types(results)}")
    if dice.chance(0.2) and not has_null_sinks:
        program.body += draw_score_region(dice, program, queries, parts[0].keys)
    program.results = [result for result in results if dice.chance(0.9)] or results
    return Reader(
        "attention",
        group,
        key_bytes=2 * formats.pad(rows.width),
        value_width=formats.pad(value_width),
        encoded=any(part.format.element != rows.element for part in parts),
        own_values=bool(rows.own_value_width),
        runs=not rows.is_indexed or all(part.block > 1 for part in parts),
        factors=None if value_width % WIDTH_GRANULE else factors,
        may_group=queries.is_long and "batch_invariant" not in words,
    )

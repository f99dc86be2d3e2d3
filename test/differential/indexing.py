"""Draws index scores, top-k, and the one feeding the other."""

import math

import formats
from dice import Dice
from edges import draw_lengths, give_integers
from formats import Format
from program import Program, Static, Value, list_types, tensor_type
from schedules import Reader
from targets import Target
from traits import draw_traits
from views import Gather, Queries, Rows, draw_position_clauses, draw_queries, draw_tensor_scale

MAX_QUERY_HEADS = 1200
KEY_COUNTS = (1, 17, 64, 127, 128, 129, 300, 513, 800)
HEAD_GROUPS = (1, 2, 3, 4, 8, 16, 31, 32, 33, 64, 64, 65, 128, 256)


def _draw_format(dice: Dice, kind: str, rows: Rows, fp8: str, placement: str) -> Format:
    if kind == "shuffled":
        return formats.shuffled_fp8(rows.width, fp8)
    if kind == "fp8" and dice.chance(0.6):
        return formats.row_scaled_fp8(rows.width, fp8, placement.replace("interleaved", "apart"))
    if kind == "made up":
        return formats.draw_made_up(dice, rows.width, rows.element, placement == "plane")
    if kind in ("mxfp4", "nvfp4"):
        return (formats.mxfp4 if kind == "mxfp4" else formats.nvfp4)(rows.width, placement)
    return Format(fp8 if kind == "fp8" else rows.element, rows.width)


def _draw_query(program: Program, queries: Queries, format: Format) -> tuple[Value, list[str]]:
    leading = [*queries.shape, queries.heads]
    query = program.random_tensor("q", [*leading, Static(format.row_size)], format.element)
    clauses = [f"query_format({format.attribute})"] if format.attribute else []
    if format.scale_bytes_apart:
        scales = program.random_tensor("q_scales", format.scales_shape(leading), "i8")
        clauses.append(scales.clause("query_scales"))
    return query, clauses


def _draw_token_clauses(
    dice: Dice, program: Program, queries: Queries, keys: int, has_candidates: bool
) -> list[str]:
    clauses = ["unit_weights"]
    if dice.chance(0.85):
        element = dice.weighted({"f32": 6, "bf16": 1, "f16": 1})
        weights = program.random_tensor("weights", [*queries.shape, queries.heads], element)
        clauses = [weights.clause("weights")]
    for name, limit in (("starts", keys // 2), ("ends", keys)):
        if dice.chance(0.3):
            bounds = draw_lengths(dice, queries.count, limit)
            clauses.append(give_integers(dice, program, name, queries.shape, bounds).clause(name))
            if name == "starts" and not has_candidates and dice.chance(0.5):
                clauses.append("relative")
    return clauses


def _limit_heads(target: Target, is_by_head: bool, key_bytes: int) -> int:
    if is_by_head:
        return target.max_block_score_heads
    return 256 >> (key_bytes > 256) + (target.name == "gfx942" and key_bytes > 128)


def _emit_topk(
    dice: Dice, program: Program, scores: Value, rows: list[int], clauses: list[str]
) -> Value:
    k = dice.pick([1, 2, 16, 33, 100, 512, 2048, 4096])
    if dice.chance(0.3):
        clauses = [*clauses, f"k({program.scalar('k', 'i32', k)})"]
    else:
        k = Static(k)
    for end in ("first", "last"):
        if dice.chance(0.2):
            clauses = [*clauses, f"{end}({dice.pick([1, 2, 40])})"]
    chosen = Value("chosen", tensor_type([*rows, k], "i32"))
    program.add_op([chosen], [f"mla.topk {scores}", *clauses], f"{scores.type} -> {chosen.type}")
    return chosen


def draw_index_scores(dice: Dice, program: Program, target: Target) -> Reader:
    rule = dice.weighted({"by head": 6, "tokens": 8, "blocks": 3, "candidates": 3})
    is_by_head, has_candidates = rule == "by head", rule == "candidates"
    sizes: dict[str, list[int | None]] = {
        "by head": [None, 2, 8, 16, 32, 64, 128, 128],
        "blocks": [1, 3, 4, 8, 8, 20, 64, 200],
    }
    block = dice.pick(sizes.get(rule, [None]))
    kv_heads, group = dice.weighted({1: 8, 2: 2}), dice.pick(HEAD_GROUPS)
    kinds = {"plain": 3, "fp8": 5, "mxfp4": 2, "nvfp4": 1, "made up": 1}
    key_kind, fp8 = dice.weighted(kinds), formats.draw_fp8_type(dice, target)
    query_kind = key_kind if dice.chance(0.75) else dice.weighted(kinds)
    if key_kind == "fp8" and kv_heads == 1 and dice.chance(0.15):
        key_kind = "shuffled"
    is_fp8_product = key_kind == query_kind == "fp8" and fp8 == target.multiplied_fp8
    is_fp8_product &= not has_candidates
    width = dice.pick([64, 128, 128, *([192, 256] if is_fp8_product or not is_by_head else [])])
    if dice.chance(0.2):
        width = dice.pick([32, 96, *([] if "fp4" in key_kind + query_kind else [48, 80])])
        is_fp8_product = False
    key_bytes = formats.pad(width) * (1 if is_fp8_product else 2)
    rows = Rows(width, dice.pick(["bf16", "bf16", "f16"]), is_indexed=has_candidates)

    group = min(group, _limit_heads(target, is_by_head, key_bytes))
    queries = draw_queries(dice, group, kv_heads, min(40, MAX_QUERY_HEADS // (group * kv_heads)))
    keys = dice.pick(KEY_COUNTS)
    key_format = _draw_format(
        dice, key_kind, rows, fp8, formats.draw_placement(dice, kv_heads == 1)
    )
    scale = draw_tensor_scale(dice, program, "cache_scale") if dice.chance(0.2) else None
    run = dice.pick([1, 5, 8, 8, 64]) if has_candidates else 1
    view = Gather(dice, program, queries, rows, key_format, keys, scale, block=run).emit()

    query, clauses = _draw_query(
        program, queries, _draw_format(dice, query_kind, rows, fp8, "apart")
    )
    clauses += [f"block({block})"] if block else []
    if not is_by_head:
        clauses += _draw_token_clauses(dice, program, queries, keys, has_candidates)
    clauses += draw_position_clauses(dice, program, queries, keys, may_be_causal=True)
    if dice.chance(0.25):
        columns = dice.between(1, keys // (block or 1) + 20)
        clauses.append(f"columns({program.scalar('columns', 'i32', columns)})")
    if dice.chance(0.5):
        clauses.append("clean")
    feeds_topk = dice.chance(0.25)
    if feeds_topk and dice.chance(0.6):
        clauses.append(f"budget({dice.pick([1, 4096, 20000])})")
    if dice.chance(0.9):
        clauses.append(f"typical_heads({dice.pick(HEAD_GROUPS) if dice.chance(0.1) else group})")

    score_rows = [*queries.shape, queries.heads if is_by_head else queries.kv_heads]
    element = "bf16" if not block and dice.chance(0.15) else "f32"
    scores = Value("scores", tensor_type([*score_rows, keys], element))
    visible = [Value("visible", tensor_type(queries.shape, "i32"))] * dice.chance(0.6)
    program.results = [scores, *visible]
    program.add_op(
        program.results,
        [f"mla.index_scores {query}, {view}", *clauses],
        f"{query.type}, {view.type} -> {list_types(program.results)}",
    )
    if feeds_topk:
        window = [lengths.clause("lengths") for lengths in visible if dice.chance(0.7)]
        if rule == "tokens" and any("key_stride" in each for each in clauses):
            window.append("tail")
        elif dice.chance(0.25):
            starts = draw_lengths(dice, queries.count, keys // (block or 1) // 2)
            given = give_integers(dice, program, "window", queries.shape, starts)
            window.append(given.clause("starts"))
        if not block and not is_by_head and "tail" not in window and dice.chance(0.4):
            window.append("slots")
        program.results *= dice.chance(0.25)
        program.results.append(_emit_topk(dice, program, scores, score_rows, window))
    traits = draw_traits(dice)
    program.set_traits(traits)
    # On such data, Hopper's own sums miss the limit; see docs/indexing.md.
    is_skewed = any(not trait.startswith("nan") for trait in traits)
    program.needs_f32_sums = is_skewed and is_fp8_product and target.name in ("sm_89", "sm_90a")
    is_scaled_product = key_kind == query_kind and key_kind.endswith("fp4") and width == 128
    is_scaled_product &= not has_candidates
    return Reader(
        "block_scores" if is_by_head else "token_scores",
        group,
        key_bytes=key_bytes,
        encoded=not is_fp8_product and key_format.element != rows.element,
        runs=not has_candidates or run > 1,
        factors="scaled" if is_scaled_product and target.name in ("sm_100a", "gfx950") else None,
    )


def _draw_scores(dice: Dice, program: Program, shape: list[int]) -> Value:
    if dice.chance(0.5):
        span = dice.pick([None, "1:1.001", "-1e30:1e30"])
        return program.random_tensor("scores", shape, dice.pick(["f32", "bf16", "f16"]), span)
    tied = dice.shuffled([0.0, -0.0, 1.0, -1.0, 1e-42, math.inf, -math.inf, math.nan])
    tied, share = tied[: dice.between(1, len(tied))], dice.pick([0.1, 0.9, 1.0])
    values = [
        dice.pick(tied) if dice.chance(share) else dice.fraction() - 0.5
        for _ in range(math.prod(shape))
    ]
    return program.given_tensor("scores", shape, "f32", values)


def draw_topk(dice: Dice, program: Program) -> None:
    columns = dice.pick([1, 31, 100, 1000, 1025, 4097, 8192, 9000, 45000])
    rows = [dice.between(1, 2 if columns > 5000 else 4) for _ in range(dice.between(1, 3))]
    scores = _draw_scores(dice, program, [*rows, columns])
    clauses = []
    for name, limit in (("lengths", columns), ("starts", columns // 2)):
        if dice.chance(0.5):
            shape = rows[: dice.between(1, len(rows))]
            values = draw_lengths(dice, math.prod(shape), limit)
            clauses.append(give_integers(dice, program, name, shape, values).clause(name))
    if dice.chance(0.3):
        page_size = dice.pick([1, 5, 64])
        shape = [*rows[: dice.between(1, len(rows))], dice.between(1, columns // page_size + 2)]
        clauses.append(program.random_tensor("table", shape, "i32", "-2:40").clause("table"))
        clauses.append(f"page_size({program.scalar('page_size', 'i32', page_size)})")
    if dice.chance(0.25):
        clauses.append("keep_hidden")
    program.results = [_emit_topk(dice, program, scores, rows, clauses)]

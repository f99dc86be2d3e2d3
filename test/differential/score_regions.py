"""Score regions, as chains of steps. Each step reads `%in` and defines `%out`."""

import re

from dice import Dice
from program import Program
from views import Queries

MASK = """
%hidden = arith.constant 0xFF800000 : f32
%out = arith.select %keep, %in, %hidden : f32"""

SOFT_CAP = """
%cap = arith.constant 3.0 : f32
%ratio = arith.divf %in, %cap : f32
%bounded = math.tanh %ratio : f32
%out = arith.mulf %bounded, %cap : f32"""

DISTANCE_PENALTY = """
%distance = arith.subi %query, %key : index
%period = arith.constant 255 : index
%wrapped = arith.andi %distance, %period : index
%integer = arith.index_cast %wrapped : index to i32
%real = arith.sitofp %integer : i32 to f32
%slope = arith.constant 0.015625 : f32
%penalty = arith.mulf %real, %slope : f32
%out = arith.subf %in, %penalty : f32"""

WINDOW = """
%distance = arith.subi %query, %key : index
%window = arith.constant 40 : index
%keep = arith.cmpi slt, %distance, %window : index"""

STRIPES = """
%owner = arith.addi %request, %head : index
%sum = arith.addi %owner, %key : index
%three = arith.constant 3 : index
%stripe = arith.andi %sum, %three : index
%keep = arith.cmpi ne, %stripe, %three : index"""

BIAS = """
%term = tensor.extract %bias[%head, %key] : tensor<?x?xf32>
%out = arith.addf %in, %term : f32"""

STEPS = (SOFT_CAP, DISTANCE_PENALTY, WINDOW + MASK, STRIPES + MASK, BIAS)
OUTER_NAMES = ("request", "head", "query", "key", "bias")


def _number_names(step: str, number: int) -> list[str]:
    names = {name: name for name in OUTER_NAMES} | {"in": f"s{number}", "out": f"s{number + 1}"}
    text = re.sub(r"%(\w+)", lambda name: "%" + names.get(name[1], f"{name[1]}{number}"), step)
    return [f"  {line}" for line in text.strip().splitlines()]


def draw_score_region(dice: Dice, program: Program, queries: Queries, keys: int) -> list[str]:
    steps = dice.shuffled(STEPS)[: dice.between(1, 2)]
    if BIAS in steps:
        # It may be too short, since a read outside it gives 0.
        program.random_tensor("bias", [int(queries.heads), dice.between(1, 2 * keys)], "f32")
    return [
        "    score {",
        "^bb0(%s0: f32, %request: index, %head: index, %query: index, %key: index):",
        *(line for number, step in enumerate(steps) for line in _number_names(step, number)),
        f"  mla.yield %s{len(steps)} : f32",
        "}",
    ]

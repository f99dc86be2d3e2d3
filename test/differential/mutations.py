"""Small changes to a schedule's text. Each leaves its syntax valid, but not always its sense."""

import re

from dice import Dice

Rules = tuple[tuple[str, list[str]], ...]

# A pattern, and what may take its place.
FIELD_RULES: Rules = (
    (r"(?<=tokens = )\d+", ["16", "32", "64", "128"]),
    (r"(?<=heads = )\d+", ["8", "16", "32", "64", "128"]),
    (r"(?<=warps = )\d+", ["2", "4", "8"]),
    (r"(?<=max_union = )\d+", ["20", "100"]),
    (r"^<(?!.*queries)(?=.*max_union)", ["<queries = 2, ", "<queries = 3, ", "<queries = 7, "]),
    (r", resident = \d+", ["", ", resident = 2", ", resident = 3"]),
    (r"^<(?!.*splits)", ["<splits = 1, ", "<splits = 2, ", "<splits = 5, "]),
    (r"^<(?!.*partials)(?=.*softmax)", ["<partials = f16, "]),
    # Partial results in bf16 leave no room for the error that slack adds.
    (r"^<(?!.*(slack|partials = bf16))(?=.*softmax)", ["<slack = 1, ", "<slack = 3, "]),
    (r", (slack = \d+|partials = \w+)", [""]),
    (r", cluster = \d+, share = \[.*?\]", [""]),
    (r", (swap|commute) = \[.*?\]", [""]),
)
STEP_RULES: Rules = (
    (r"(?<=depth )\d+", ["1", "2", "3", "4", "5"]),
    (r"(?<=lead )\d+", ["1", "2", "3"]),
    (r" (depth \d+|lead \d+|in \w+|to \[.*\])", [""]),
    (r"^(query|locate|gather)[.\w]*$", [r"\g<0> depth 2", r"\g<0> depth 3"]),
    (r"^gather[.\w]*( lead \d+)?( depth \d+)?$", [r"\g<0> in boxes", r"\g<0> in registers"]),
)
STEP_LIST = re.compile(r"steps = \[ ?(.*?)\]>")
STEP = re.compile(r"\w[.\w ]*(?:\[.*?\])?")


def _rewrite(dice: Dice, text: str, rules: Rules) -> str:
    pattern, replacements = dice.pick(rules)
    if not (places := list(re.finditer(pattern, text))):
        return text
    place = dice.pick(places)
    return text[: place.start()] + place.expand(dice.pick(replacements)) + text[place.end() :]


def _change_a_step(dice: Dice, schedule: str) -> str:
    if not (roles := list(STEP_LIST.finditer(schedule))):
        return schedule
    role = dice.pick(roles)
    steps = STEP.findall(role[1])
    place = dice.between(0, len(steps) - 1)
    if dice.chance(0.015):
        steps.insert(max(place - 1, 0), steps.pop(place))
    elif steps[place].startswith("await") and dice.chance(0.3):
        del steps[place]
    else:
        steps[place] = _rewrite(dice, steps[place], STEP_RULES)
    return schedule[: role.start(1)] + ", ".join(steps) + schedule[role.end(1) :]


def mutate(dice: Dice, schedule: str) -> str:
    mutant = schedule
    while mutant == schedule:
        if dice.chance(0.2):
            mutant = _rewrite(dice, schedule, FIELD_RULES)
        else:
            mutant = _change_a_step(dice, schedule)
    return mutant

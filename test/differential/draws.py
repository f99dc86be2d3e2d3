"""From a seed to the files and the command of one draw."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from attention import draw_attention
from dice import Dice
from indexing import draw_index_scores, draw_topk
from program import Program
from schedules import Reader, Schedule, draw_schedule, list_suitable
from targets import TARGETS, Target

LONG = "long_attention"
KINDS = {"attention": 12, LONG: 3, "index_scores": 4, "topk": 1}


@dataclass(frozen=True)
class Draw:
    seed: int
    target: Target
    kind: str
    program: Program
    reader: Reader | None
    schedule: Schedule
    processors: int
    """Of the simulator, and the CPU's threads."""
    needs_simulator: bool

    @property
    def must_be_accepted(self) -> bool:
        """Every program is valid, so only a schedule that was asked for may be refused."""
        return self.schedule.name is None

    def write(self, folder: Path, mla_run: list[str]) -> list[str]:
        """Puts the files in `folder`, and returns the command that checks them."""
        folder.mkdir(parents=True, exist_ok=True)
        source, tensors = folder / "program.mlir", folder / "inputs.safetensors"
        source.write_text(self.program.text())
        tensors.write_bytes(self.program.safetensors())
        command = [
            "env",
            f"MLAC_SIM_SEED={self.seed}",
            f"MLAC_SIM_PROCESSORS={self.processors}",
            f"MLAC_CPU_THREADS={self.processors}",
            f"MLAC_SIM_F32_SUMS={int(self.program.needs_f32_sums)}",
            *mla_run,
            str(source),
            f"--target={self.target.name}",
        ]
        if self.needs_simulator:
            command.append("--simulate")
        if self.schedule.name:
            command.append(f"--schedule={self.schedule.name}")
        if self.schedule.presets_text:
            presets = folder / "presets.mlir"
            presets.write_text(self.schedule.presets_text)
            command.append(f"--presets={presets}")
        command += ["--check", "--check-rows=all", f"--seed={self.seed}", f"--input={tensors}"]
        return command + self.program.input_flags


def _draw_subject(dice: Dice) -> tuple[Target, str]:
    target = dice.weighted({target: target.share_of_draws for target in TARGETS})
    return target, dice.weighted(KINDS)


def subject_of(seed: int) -> tuple[Target, str]:
    """Its target and its kind."""
    return _draw_subject(Dice(seed))


def make_draw(seed: int, gpu_processors: int | None = None) -> Draw:
    """Long calls are simulated on a few processors, unless they are sized for a real GPU's."""
    dice, program = Dice(seed), Program()
    target, kind = _draw_subject(dice)
    processors = None
    if kind == "topk":
        draw_topk(dice, program)
        reader, schedule = None, Schedule()
    elif kind == LONG:
        processors = dice.pick([1, 1, 2, 2, 3])
        reader = draw_attention(dice, program, target, gpu_processors or processors)
        schedule = draw_schedule(dice, reader, target)
    else:
        draw_reader = draw_attention if kind == "attention" else draw_index_scores
        reader = draw_reader(dice, program, target)
        schedule = draw_schedule(dice, reader, target)
    # With few processors, a block runs many items; with many, rows are split.
    processors = processors or dice.pick([2, 3, 6, 6, 13])
    needs_few = kind == LONG and not gpu_processors and "host" not in target.features
    needs_simulator = needs_few or program.needs_f32_sums
    return Draw(seed, target, kind, program, reader, schedule, processors, needs_simulator)


def cover_presets(draws: Iterable[Draw], each: int) -> Iterator[Draw]:
    """For each target and preset, the first draws that it suits, with it as their schedule."""
    taken: Counter[tuple[Target, Schedule]] = Counter()
    for draw in draws:
        for schedule in list_suitable(draw.reader, draw.target) if draw.reader else []:
            taken[draw.target, schedule] += 1
            if taken[draw.target, schedule] <= each:
                yield replace(draw, schedule=schedule)

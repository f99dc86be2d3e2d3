"""Checks random programs, schedules and inputs against mla-run's float64 interpreter."""

import argparse
import shlex
import shutil
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from draws import KINDS, Draw, cover_presets, make_draw, subject_of
from outcomes import Outcome, Verdict, run
from targets import TARGETS

ROOT = Path(__file__).resolve().parents[2]
TARGET_NAMES = [target.name for target in TARGETS]


def parse_seeds(text: str) -> range:
    first, colon, end = text.partition(":")
    seeds = range(int(first), int(end) if colon else int(first) + 1)
    if not seeds or seeds.start < 0:
        raise argparse.ArgumentTypeError("expected N or FIRST:END, with 0 <= FIRST < END")
    return seeds


def parse_names(known: list[str], text: str) -> list[str]:
    names = text.split(",")
    if not set(names) <= set(known):
        raise argparse.ArgumentTypeError(f"expected some of {','.join(known)}")
    return names


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="test/differential", description=__doc__)
    add = parser.add_argument
    add("--seeds", type=parse_seeds, default="0:100", help="N, or FIRST:END without END")
    for noun, names in (("targets", TARGET_NAMES), ("kinds", list(KINDS))):
        add(
            f"--{noun}",
            type=partial(parse_names, names),
            default=names,
            help=f"skip other {noun}' seeds",
        )
    add("--gpu-processors", type=int, metavar="N", help="size long calls for a real GPU with N")
    add("--each-preset", type=int, metavar="N", help="run each preset on N of the draws")
    add("--under", type=shlex.split, default=[], metavar="COMMAND", help="that runs mla-run")
    add("--jobs", type=int, default=1, help="draws to run at once")
    add("--timeout", type=float, default=120, help="seconds for each draw")
    add("--mla-run", default=str(ROOT / "build/bin/mla-run"), help="its path, or a name on PATH")
    add("--folder", type=Path, default=ROOT / "build/differential", help="for the draws' files")
    add("--keep", action="store_true", help="keep and print every draw, not only faults")
    options = parser.parse_args()
    if options.jobs < 1 or options.timeout <= 0:
        parser.error("--jobs and --timeout must be positive")
    if options.each_preset is not None and options.each_preset < 1:
        parser.error("--each-preset must be positive")
    if options.gpu_processors is not None and options.gpu_processors < 3:
        parser.error("--gpu-processors must be at least 3")
    if options.under and not shutil.which(options.under[0]):
        parser.error(f"cannot run '{options.under[0]}'; see --under")
    if not shutil.which(options.mla_run):
        parser.error(f"cannot run '{options.mla_run}'; see --mla-run")
    subjects = {seed: subject_of(seed) for seed in options.seeds}
    options.seeds = [
        seed
        for seed, (target, kind) in subjects.items()
        if target.name in options.targets and kind in options.kinds
    ]
    if not options.seeds:
        parser.error("none of these seeds draws one of these targets and kinds")
    return options


@dataclass(frozen=True)
class Trial:
    draw: Draw
    command: list[str]
    outcome: Outcome
    is_kept: bool

    def describe(self) -> str:
        draw, verdict = self.draw, self.outcome.verdict
        words = [
            f"seed {draw.seed}",
            f"{draw.kind} on {draw.target.name} under {draw.schedule.name or 'default'}",
            f"FAULT, {verdict.value}" if verdict.is_fault else verdict.value,
            self.outcome.reason,
        ]
        lines = [": ".join(filter(None, words))]
        if self.is_kept:
            source = draw.program.text() + (draw.schedule.presets_text or "")
            details = f"{source}$ {shlex.join(self.command)}\n{self.outcome.output}"
            lines += [f"    {line}" for line in details.splitlines()]
        return "\n".join(lines)


def try_draw(options: argparse.Namespace, draw: Draw) -> Trial:
    suffix = f"-{draw.schedule.name}" if options.each_preset else ""
    folder = options.folder / f"{draw.seed}{suffix}"
    command = draw.write(folder, [*options.under, options.mla_run])
    outcome = run(command, draw.must_be_accepted, options.timeout)
    is_kept = options.keep or outcome.verdict.is_fault
    if not is_kept:
        shutil.rmtree(folder)
    return Trial(draw, command, outcome, is_kept)


def print_counts(counts: Counter[tuple[str, Verdict]]) -> None:
    verdicts = [verdict for verdict in Verdict if counts["all", verdict] or not verdict.is_fault]
    print(f"\n{'':8}" + "".join(f"{verdict.value:>17}" for verdict in verdicts))
    for name in [*TARGET_NAMES, "all"]:
        if any(row := [counts[name, verdict] for verdict in verdicts]):
            print(f"{name:8}" + "".join(f"{count:17}" for count in row))


def main() -> int:
    options = parse_options()
    counts: Counter[tuple[str, Verdict]] = Counter()
    faulty_seeds = []
    draws = [make_draw(seed, options.gpu_processors) for seed in options.seeds]
    if options.each_preset:
        draws = list(cover_presets(draws, options.each_preset))
    with ThreadPoolExecutor(options.jobs) as pool:
        for trial in pool.map(partial(try_draw, options), draws):
            print(trial.describe(), flush=True)
            counts.update((name, trial.outcome.verdict) for name in (trial.draw.target.name, "all"))
            if trial.outcome.verdict.is_fault:
                faulty_seeds.append(trial.draw.seed)
    print_counts(counts)
    print(f"{len(draws)} draws, {len(faulty_seeds)} faults")
    if faulty_seeds:
        print("Seeds with faults:", *faulty_seeds)
    return 1 if faulty_seeds else 0


if __name__ == "__main__":
    sys.exit(main())

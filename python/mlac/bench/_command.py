"""The command line."""

import argparse
import datetime
import math
import re
import sys
from collections.abc import Sequence
from contextlib import closing
from functools import partial
from pathlib import Path

import torch

from mlac.bench import _chart, _text
from mlac.bench._kernels import list_kernel_options
from mlac.bench._machine import describe_machine
from mlac.bench._measure import measure, measure_overlap
from mlac.bench._providers import MLAC
from mlac.bench._results import Case, Outcome, Run
from mlac.bench._shapes import Shape
from mlac.bench._suites import SUITES, plan
from mlac.bench._timing import Pace
from mlac.bench._worker import Worker
from mlac.errors import Error

# Starting CUDA and importing the peers can take longer than any case should.
_LEAST_SETUP_SECONDS = 300
_EARLIER = "earlier mlac"


def main(arguments: Sequence[str] | None = None) -> int:
    parser = _make_parser()
    options = parser.parse_args(arguments)
    try:
        _check(options)
        with closing(Worker()) as worker:
            if options.kernels:
                print(*worker.run(list_kernel_options, _LEAST_SETUP_SECONDS), sep="\n")
                return 0
            if options.list:
                print(*(f"{case.name:44} {shape}" for case, shape in _select(options)), sep="\n")
                return 0
            run = Run.load(options.source) if options.source else _run(options, worker)
        _write(run, options)
    except (Error, OSError) as error:
        print(f"{parser.prog}: error: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
    return int(any(case.ours.is_bad for case in run.cases))


def _make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="python -m mlac.bench",
        description="Times mlac beside the peers that are installed, and checks their results.",
    )
    add = parser.add_argument
    add("--suite", nargs="+", choices=SUITES, default=["main"], help="the cases (default: main)")
    add("--only", default="", metavar="REGEX", help="keep the cases whose names it is found in")
    add("--list", action="store_true", help="print the cases, and run none")
    add("--kernels", action="store_true", help="print mla-compile's options for all their kernels")
    add("--device", choices=("cuda", "cpu"), default="cuda", help="cuda (default) is AMD's too")
    add("--replays", type=int, default=7, metavar="N", help="timed replays (default: 7)")
    add("--rest", type=float, default=0.1, metavar="SECONDS", help="before each (default: 0.1)")
    add("--timeout", type=float, default=300, metavar="SECONDS", help="of a timing (default: 300)")
    add("--json", type=Path, metavar="FILE", help="write every figure, after each timing")
    add("--from", type=Path, dest="source", metavar="FILE", help="read such a file; run nothing")
    add("--against", type=Path, metavar="FILE", help="take such a file's mlac for the only peer")
    add("--chart", type=Path, metavar="FILE", help="draw the speed-ups as SVG")
    add("--tables", type=Path, metavar="FILE", help="write Markdown tables")
    return parser


def _check(options: argparse.Namespace) -> None:
    if options.replays < 1:
        raise Error(f"--replays must be at least 1, found {options.replays}")
    if not 0 <= options.rest < math.inf:
        raise Error(f"--rest must be a number of seconds, found {options.rest}")
    if not 0 < options.timeout <= 1e6:
        raise Error(f"--timeout must be above 0 and at most 1e6, found {options.timeout}")
    if options.source and (options.json or options.only):
        raise Error("--from reports a whole earlier run, so takes neither --json nor --only")
    if options.source and options.against:
        raise Error("--from runs nothing, so takes no --against")
    # Now, and not after minutes of measuring.
    outputs = [path for path in (options.json, options.chart, options.tables) if path]
    for path in outputs:
        if not path.parent.is_dir():
            raise Error(f"cannot write {path}: there is no folder {path.parent}")
        if path.exists() and not path.is_file():
            raise Error(f"cannot write {path}: it is not a regular file")
    files = [path.resolve() for path in (options.source, options.against, *outputs) if path]
    if len(set(files)) < len(files):
        raise Error("--from, --against, --json, --chart and --tables must name different files")


def _select(options: argparse.Namespace) -> list[tuple[Case, Shape]]:
    try:
        planned = plan(options.suite, re.compile(options.only))
    except re.error as error:
        raise Error(f"--only is not a regular expression: {error}") from None
    if not planned:
        raise Error(f"no case matches {options.only!r}; --list prints their names")
    return planned


def _run(options: argparse.Namespace, worker: Worker) -> Run:
    planned, device = _select(options), torch.device(options.device)
    if device.type == "cpu" and set(options.suite) != {"tiny"}:
        raise Error("these cases need a GPU; only --suite tiny runs on the CPU")
    setup_seconds = max(options.timeout, _LEAST_SETUP_SECONDS)
    earlier = Run.load(options.against) if options.against else None
    # Some take long to import.
    peers = {peer for case, shape in planned if case.peer and not earlier for peer in shape.peers}
    machine = worker.run(partial(describe_machine, device, peers), setup_seconds)
    for case, shape in planned:
        if earlier:
            case.peer = _EARLIER
            found = (each.ours for each in earlier.cases if each.name == case.name)
            case.theirs = next(found, Outcome("missing"))
        elif case.peer:
            case.peer = next((peer for peer in shape.peers if peer in machine.versions), case.peer)
    pace = Pace(options.replays, options.rest)
    run = Run(machine, datetime.date.today().isoformat(), *pace, [case for case, _ in planned])
    print(*_text.describe_setup(run), sep="\n", flush=True)

    def time(shape: Shape, provider: str) -> Outcome:
        if provider in machine.missing:
            return Outcome("missing")
        try:
            return worker.run(partial(measure, shape, provider, device, pace), options.timeout)
        except Error as error:
            return Outcome("failed", str(error))

    def save() -> None:
        if options.json:
            run.save(options.json)

    for number, (case, shape) in enumerate(planned, 1):
        case.ours = time(shape, MLAC)
        if case.ours.status != "failed":
            case.overlap = worker.run(partial(measure_overlap, shape, device), setup_seconds)
        save()
        if case.peer and not earlier:
            case.theirs = time(shape, case.peer)
            save()
        print(f"[{number:2}/{len(planned)}] {_text.describe_case(case)}", flush=True)
    print("", *_text.summarize(run), sep="\n")
    return run


def _write(run: Run, options: argparse.Namespace) -> None:
    if options.tables:
        options.tables.write_text(_text.tabulate(run), encoding="utf-8")
    if options.chart:
        options.chart.write_text(_chart.draw(run), encoding="utf-8")
    if options.source and not (options.tables or options.chart):
        print(_text.tabulate(run), end="")

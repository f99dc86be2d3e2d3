"""Runs a draw's command, and says what came of it."""

import re
import subprocess
from dataclasses import dataclass
from enum import Enum


class Verdict(Enum):
    RIGHT = "right"
    REFUSED = "refused"
    WRONG_RESULT = "wrong result"
    CRASH = "crash"
    VIOLATION = "violation"
    TIMEOUT = "timeout"
    INTERNAL_ERROR = "internal error"
    WRONGLY_REFUSED = "wrongly refused"

    @property
    def is_fault(self) -> bool:
        return self not in (Verdict.RIGHT, Verdict.REFUSED)


@dataclass(frozen=True)
class Outcome:
    verdict: Verdict
    reason: str
    output: str


# mla-run says where the function runs once it has compiled and loaded it.
STARTED = re.compile(r"^drawn for \w+, (in the simulator|on the \w+)$", re.MULTILINE)
# The plan's own check of the heads against a schedule's tile.
TOO_MANY_HEADS = re.compile(r"heads to a KV head, but must have")
# MLIR's words for IR that a pass left broken, which tell a user nothing.
BROKEN_IR = re.compile(
    r"'(?!mla)\w+\.[\w.]+' op |failed to (legalize|verify)|dominate|operand #|LLVM"
)


def classify(status: int, output: str, must_be_accepted: bool) -> tuple[Verdict, str]:
    if wrong := re.search(r"^\w+: WRONG .*", output, re.MULTILINE):
        return Verdict.WRONG_RESULT, wrong[0]
    if status == 0 and "check passed" in output.splitlines():
        return Verdict.RIGHT, ""
    error = re.search(r"error: (.*)", output)
    if status != 1 or not error:
        return Verdict.CRASH, f"exit status {status}"
    if STARTED.search(output) and not TOO_MANY_HEADS.search(error[1]):
        return Verdict.VIOLATION, error[1]
    if must_be_accepted or "is not a valid program" in output:
        return Verdict.WRONGLY_REFUSED, error[1]
    return Verdict.INTERNAL_ERROR if BROKEN_IR.search(error[1]) else Verdict.REFUSED, error[1]


def run(command: list[str], must_be_accepted: bool, timeout: float) -> Outcome:
    try:
        done = subprocess.run(
            command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, timeout=timeout
        )
    except subprocess.TimeoutExpired as expired:
        output = (expired.stdout or b"").decode(errors="replace")
        return Outcome(Verdict.TIMEOUT, f"no end after {timeout:g} s", output)
    output = done.stdout.decode(errors="replace")
    return Outcome(*classify(done.returncode, output, must_be_accepted), output)

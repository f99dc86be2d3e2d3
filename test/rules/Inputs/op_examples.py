"""Prints the examples in ops' descriptions; fails if an op lacks what it must have."""

import json
import re
import sys
from pathlib import Path

tests, *dumps = map(Path, sys.argv[1:])
negative_tests = "".join(path.read_text() for path in tests.rglob("invalid*.mlir"))
examples, faults = [], []
for dump in dumps:
    records = json.loads(dump.read_text())
    for op in (records[name] for name in records["!instanceof"]["Op"]):
        name = f"{records[op['opDialect']['def']]['name']}.{op['opName']}"
        found = re.findall(r"```mlir\n(.*?)```", op["description"], re.DOTALL)
        examples += found
        if "```text" not in op["description"]:
            faults.append(f"{name} has no formula")
        if not any(re.search(rf"{name}\b", example) for example in found):
            faults.append(f"{name} has no example")
        if not re.search(rf"expected-error.*'{name}'", negative_tests):
            faults.append(f"{name} has no negative test")
print("// -----\n".join(examples))
sys.exit("\n".join(faults) or None)

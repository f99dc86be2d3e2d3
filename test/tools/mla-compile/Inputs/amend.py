"""Compiles a config once for each line of a table, and checks the outcome.

amend.py FOLDER TABLE

A line is a config of FOLDER, the fields to add, and after `->` either `same`, for the kernels and
summary of the plain config, or the text of the error.
"""

import functools
import json
import subprocess
import sys
from pathlib import Path


def merge(config, fields):
    nested = {
        key: merge(config[key], value)
        for key, value in fields.items()
        if value and isinstance(value, dict) and key in config
    }
    return config | fields | nested


@functools.cache
def compile_with(model, fields):
    config = json.loads(Path(folder, f"{model}.json").read_text())
    text = json.dumps(merge(config, json.loads("{" + fields + "}")))
    command = ["mla-compile", "--emit=mlir", "--model=-"]
    done = subprocess.run(command, input=text, capture_output=True, text=True, check=False)
    return done.returncode, done.stderr, done.stdout


folder, table = sys.argv[1:]
for line in filter(None, Path(table).read_text().splitlines()):
    case, expected = line.split(" -> ")
    model, fields = case.split(maxsplit=1)
    status, errors, _ = outcome = compile_with(model, fields)
    if expected == "same":
        assert outcome == (0, *compile_with(model, "")[1:]), (line, errors)
    else:
        assert status == 1, (line, errors)
        assert expected in errors, (line, errors)

"""Checks that each role's activities follow one another, and counts some things in a trace."""

import json
import sys
from collections import Counter
from pathlib import Path

events = json.loads(Path(sys.argv[1]).read_text())
roles = {e["tid"]: e["args"]["name"] for e in events if e["name"] == "thread_name"}
kernels = Counter(e["args"]["name"].split(":")[0] for e in events if e["name"] == "process_name")
ends, counts = {}, Counter()
for event in (e for e in events if e["ph"] == "X"):
    assert event["dur"] >= 0
    assert abs(ends.get(event["tid"], event["ts"]) - event["ts"]) < 1e-6
    ends[event["tid"]] = event["ts"] + event["dur"]
    counts[roles[event["tid"]], event["name"]] += 1
for kernel, count in kernels.items():
    print(f"blocks of {kernel}: {count}")
for (role, activity), count in counts.items():
    print(f"{role}: {count} of '{activity}'")

"""The tutorial's Python, on the bundle that its commands build."""

import os
import subprocess
import sys
from pathlib import Path

from mlac import _environment

ROOT = Path(__file__).parents[2]


def test_prints_what_the_page_says(tmp_path, monkeypatch):
    # The package has only the compiler; test/docs/tutorial.test runs the other tools.
    page = (ROOT / "docs/tutorial.md").read_text()
    start, end = page.index("## Run and check it"), page.index("## Call it from Python")
    (tmp_path / "page.md").write_text(page[:start] + page[end:])
    monkeypatch.setenv("PATH", str(_environment.locate("bin")), prepend=os.pathsep)
    monkeypatch.setenv("PYTHONPATH", str(Path(_environment.__file__).parents[1]))
    follow = [sys.executable, ROOT / "test/docs/Inputs/follow.py", "page.md", "sh", "python"]
    assert "Found torch.Size" in subprocess.check_output(follow, cwd=tmp_path, text=True)

"""Runs mla-compile, for stock kernels' text and for bundles."""

import subprocess

from mlac import _environment

COMPILER = _environment.locate("bin/mla-compile")


def run_compiler(*options, text=None):
    process = subprocess.run([COMPILER, *options], input=text, capture_output=True, check=False)
    assert process.returncode == 0, process.stderr.decode()
    return process.stdout


def name_prefill(width=576, d_v=512, extras=False):
    """The kernel of flash_mla_sparse_fwd, with or without a sink and lengths."""
    lengths, sink = (".lengths", ".sink") if extras else ("", "")
    options = f"empty_positive.indices{lengths}.max_logits.q=bf16{sink}"
    return f"attention.cache=bf16.d_v={d_v}.{options}.width={width}"


def write_source(name):
    return run_compiler("--kernel", name, "--emit=mlir").decode()

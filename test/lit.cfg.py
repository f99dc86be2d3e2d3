# ruff: noqa: F821 (lit defines `config`)
import os
import shlex
import sys
from pathlib import Path

import lit.formats

source = Path(config.mlac_source_dir)
binary = Path(config.mlac_binary_dir)

config.name = "mlac"
config.test_format = lit.formats.ShTest()
config.suffixes = [".mlir", ".test"]
config.excludes = ["Inputs", "python", "unit"]
config.test_source_root = str(source / "test")
config.test_exec_root = str(binary / "test")

config.environment["PATH"] = os.pathsep.join(
    [str(binary / "bin"), config.llvm_tools_dir, os.environ["PATH"]]
)
for name in ("CUDA_HOME", "MLAC_PTXAS"):
    if name in os.environ:
        config.environment[name] = os.environ[name]

if config.plugin:
    config.available_features.add("plugin")
if "avx2" in Path("/proc/cpuinfo").read_text().split():
    config.available_features.add("avx2")

config.substitutions += [
    ("%build", str(binary)),
    ("%cmake", config.cmake),
    ("%configure", shlex.join([config.cmake, *config.cmake_options])),
    ("%plugin", config.plugin),
    ("%examples", str(source / "examples")),
    ("%python", sys.executable),
    ("%venv_python", str(binary / "venv/bin/python")),
    ("%sweep", f"{sys.executable} {source}/test/numerics/Inputs/sweep.py"),
    ("%root", str(source)),
    ("%mlir_includes", " ".join(f"-I{path}" for path in config.mlir_include_dirs)),
]

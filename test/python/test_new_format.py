"""A new named format needs only its definition: the package learns of it from the build."""

import subprocess
import sys
from pathlib import Path

from conftest import CountedCompiler
from stock import run_compiler

# FP8 with an e8m0 scale for each 32 elements: apart, and in a padded row before bf16.
DEFINITIONS = """
#mxfp8 = {any_width, format = #mla.format<planes = [64], segments = [
  <width = 64, type = f8E4M3FN, offset = 0,
   scale = <type = f8E8M0FNU, group = 32, offset = 0, apart = true>>]>}
#packed = #mla.format<planes = [272], segments = [
  <width = 128, type = f8E4M3FN, offset = 0, scale = <type = f8E8M0FNU, group = 32, offset = 256>>,
  <width = 64, type = bf16, offset = 128>]>
"""

CALLS = """
import mlac, pytest, torch

torch.manual_seed(0)
rows, q = torch.randn(8, 1, 192).bfloat16(), torch.randn(2, 4, 192).bfloat16()
slots = torch.arange(8)
groups = rows.float().unflatten(-1, (6, 32))
factors = (groups.abs().amax(-1, keepdim=True) / 448).log2().ceil().exp2()
codes = (groups / factors).to(torch.float8_e4m3fn)
rounded = (codes.float() * factors).flatten(-2).bfloat16()

found, scales = mlac.quantize(rows, "mxfp8")
assert found.dtype == codes.dtype and torch.equal(found.float(), codes.float().flatten(-2))
assert torch.equal(scales.view(torch.float8_e8m0fnu).float(), factors[..., 0])
assert torch.equal(mlac.gather(found, slots, scales=scales), rounded)

cache = torch.zeros(8, 1, 272, dtype=torch.uint8)
mlac.store(rows, cache, slots)
decoded = torch.cat([rounded[..., :128], rows[..., 128:]], -1)
assert torch.equal(mlac.gather(cache, slots), decoded)
out, expected = (mlac.attention(q, mlac.View(keys), 0.1)[0] for keys in (cache, decoded))
torch.testing.assert_close(out, expected)
with pytest.raises(mlac.ArgumentError, match="must hold f16, found bf16"):
    mlac.attention(q.half(), mlac.View(cache), 0.1)
"""


def test_a_definition_is_enough(compiler: CountedCompiler, tmp_path: Path) -> None:
    # Make the build directory what it would be with one more file in formats/.
    definitions, library = tmp_path / "new.mlir", tmp_path / "build/lib"
    definitions.write_text(DEFINITIONS)
    compiler.rewrite(f'exec "{compiler.real}" --formats "{definitions}" "$@"')
    binaries = list(library.resolve().glob("*.so*"))
    library.unlink()
    library.mkdir()
    for binary in binaries:
        (library / binary.name).symlink_to(binary)
    run_compiler("--formats", definitions, "--list-formats", "-o", library / "mlac_formats.json")
    subprocess.run([sys.executable, "-c", CALLS], check=True)

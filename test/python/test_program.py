"""mlac.compile and mlac.load."""

import copy
import re
import subprocess
from pathlib import Path

import pytest
import torch

import mlac
from sparse_case import assert_right, make_case

NAME = "prefill"
SOURCE = """
!heads = tensor<?x?xf32>
func.func @prefill(%q: tensor<?x?x576xbf16>, %kv: tensor<?x?x576xbf16>, %indices: tensor<?x?x?xi32>,
                   %sm_scale: f32) -> (tensor<?x?x512xbf16>, !heads, !heads) {
  %view = mla.gather_kv %kv[%indices]
      : tensor<?x?x576xbf16>, tensor<?x?x?xi32> -> !mla.kv<576xbf16>
  %out, %lse, %max = mla.attention %q, %view scale(%sm_scale) empty_lse(0x7F800000)
      : tensor<?x?x576xbf16>, !mla.kv<576xbf16> -> tensor<?x?x512xbf16>, !heads, !heads
  return %out, %max, %lse : tensor<?x?x512xbf16>, !heads, !heads
}
"""

ONLY_LSE = """
func.func @only_lse(%q: tensor<?x?x64xf16>, %kv: tensor<?x1x64xf16>,
                    %indices: tensor<?x1x?xi32>, %scale: f32, %offset: i32) -> tensor<?x?xf32> {
  %view = mla.gather_kv %kv[%indices]
      : tensor<?x1x64xf16>, tensor<?x1x?xi32> -> !mla.kv<64xf16>
  %out, %lse = mla.attention %q, %view scale(%scale) offset(%offset : i32) causal
      : tensor<?x?x64xf16>, !mla.kv<64xf16> -> tensor<?x?x64xf16>, tensor<?x?xf32>
  return %lse : tensor<?x?xf32>
}
"""

FROM_OFFSET = """
!rows = tensor<?x1x64xf16>
func.func @from_offset(%q: !rows, %kv: !rows, %scale: f32, %offset: i32) -> !rows {
  %view = mla.gather_kv %kv : !rows -> !mla.kv<64xf16>
  %out, %lse = mla.attention %q, %view scale(%scale) offset(%offset : i32) causal
      : !rows, !mla.kv<64xf16> -> !rows, tensor<?x1xf32>
  return %out : !rows
}
"""


def test_calls_a_function(device):
    program = mlac.compile(SOURCE, device=device)
    assert list(program.functions) == [NAME]
    case = make_case(device)
    assert_right(program[NAME](*case.values()), case)


def test_a_gpu_target_runs_cpu_tensors_in_the_simulator(compiler):
    case = make_case()
    assert_right(mlac.compile(SOURCE, "sm_90a", device="cpu")[NAME](*case.values()), case)
    assert compiler.runs[0].startswith("--target=sm_90a --simulate")


def test_writes_to_given_results():
    case = make_case()
    lse = torch.empty(3, 2).T
    results = mlac.compile(SOURCE, "cpu")[NAME](*case.values(), out=(None, None, lse))
    assert results[2] is lse
    assert_right(results, case)


def test_keys_that_no_query_sees_are_never_read(device):
    attend = mlac.compile(FROM_OFFSET, device=device).from_offset
    q, kv = torch.zeros(2, 1, 64).half(), torch.ones(40, 1, 64).half()
    kv[5:] = torch.nan
    assert (attend(q.to(device), kv.to(device), 1.0, 3) == 1).all()


def test_an_integer_argument_and_a_single_result():
    only_lse = mlac.compile(ONLY_LSE, "cpu").only_lse
    q, kv = torch.zeros(2, 1, 64).half(), torch.ones(9, 1, 64).half()
    indices = torch.arange(9, dtype=torch.int32).expand(2, 1, 9)
    # Equal scores: the sum counts the visible keys.
    torch.testing.assert_close(only_lse(q, kv, indices, 1, 4).exp(), torch.tensor([[5.0], [6.0]]))
    for offset in (2**31, 0.5):
        with pytest.raises(mlac.ArgumentError, match="'offset' must be a number that fits i32"):
            only_lse(q, kv, indices, 1, offset)


def test_bytes_typed_as_the_other_fp8_are_refused():
    examples = Path(__file__).parents[2] / "examples"
    read = mlac.compile(examples / "write_and_read_cache.mlir", device="cpu").read
    cache, slots = torch.zeros(1, 4, 1, 656, dtype=torch.uint8), torch.arange(4)
    assert not read(cache.view(torch.float8_e4m3fn), slots).any()
    with pytest.raises(mlac.ArgumentError, match="must have type f8E4M3FN, found f8E4M3FNUZ"):
        read(cache.view(torch.float8_e4m3fnuz), slots)


def test_refuses_wrong_counts_and_names():
    program = mlac.compile(SOURCE, "cpu")
    arguments = list(make_case().values())
    with pytest.raises(mlac.ArgumentError, match=re.escape("(q, kv, indices, sm_scale), found 3")):
        program[NAME](*arguments[:3])
    with pytest.raises(mlac.ArgumentError, match=re.escape("(out, max_logits, lse), found 4")):
        program[NAME](*arguments, out=[None] * 4)
    with pytest.raises(mlac.ArgumentError, match="needs a tensor"):
        program[NAME](1.0, 1.0, 1.0, 1.0)
    with pytest.raises(AttributeError, match=f"no function 'decode'; the program has {NAME}"):
        program.decode  # noqa: B018


def test_a_model_that_holds_a_program_can_be_copied():
    case = make_case()
    assert_right(copy.deepcopy(mlac.compile(SOURCE, "cpu"))[NAME](*case.values()), case)


def test_compiles_a_file_as_windows_saves_it(tmp_path):
    path = tmp_path / "my program; v2.mlir"
    path.write_text(SOURCE, encoding="utf-8-sig", newline="\r\n")
    case = make_case()
    assert_right(mlac.compile(path, "cpu")[NAME](*case.values()), case)


def test_compile_errors_say_where(tmp_path):
    path = tmp_path / "broken.mlir"
    with pytest.raises(mlac.CompileError, match=r"broken\.mlir: No such file"):
        mlac.compile(path)
    path.write_text("\n\nmla.nonsense")
    with pytest.raises(mlac.CompileError, match=r"broken\.mlir:3:1: error"):
        mlac.compile(path)


@pytest.mark.parametrize("option", ["target", "schedule"])
def test_refuses_unknown_options(option):
    with pytest.raises(mlac.CompileError, match="-o nonsense"):
        mlac.compile(SOURCE, **{"target": "sm_90a", option: "-o nonsense"})


def test_loads_a_bundle(compiler, tmp_path):
    path = tmp_path / "model.mlab"
    with pytest.raises(mlac.Error, match=r"model\.mlab: No such file"):
        mlac.load(path)
    command = [compiler.real, "-", "--target=cpu", "-o", path]
    subprocess.run(command, input=SOURCE, text=True, check=True)
    case = make_case()
    assert_right(mlac.load(path)[NAME](*case.values()), case)
    with pytest.raises(mlac.NotFoundError, match="no sm_90a code that runs on cpu"):
        mlac.load(path, "sm_90a")[NAME](*case.values())
    path.write_bytes(path.read_bytes()[:-1])
    with pytest.raises(mlac.BundleError, match="truncated"):
        mlac.load(path)

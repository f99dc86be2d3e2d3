"""mlac under PyTorch for ROCm, both of which are faked: see test/unit/runtime/StandInDriver.h."""

import ctypes
import json
import struct
import subprocess
import zlib
from pathlib import Path

import pytest
import torch

import mlac
from mlac.compat import flash_mla_sparse_fwd
from sparse_case import make_case

pytestmark = pytest.mark.skipif(bool(torch.version.hip), reason="the real HIP is loaded")

ROOT = Path(__file__).parents[2]
GFX942, GFX950, GFX90A = 1, 2, 3
STREAM = 0x5000


class Launch(ctypes.Structure):
    """The fields that StandInLaunch starts with."""

    _fields_ = (
        ("gpu", ctypes.c_int),
        ("shared_bytes", ctypes.c_uint),
        ("stream", ctypes.c_void_p),
        ("words", ctypes.c_int64 * 5),
    )


@pytest.fixture(scope="module")
def hip(tmp_path_factory):
    """Loaded as a wheel's is: privately, under a name that no search would find."""
    library = tmp_path_factory.mktemp("torch") / "libamdhip64-0123abcd.so"
    sources = [ROOT / f"test/unit/runtime/StandIn{part}.cpp" for part in ("Driver", "Hip")]
    flags = ["-std=c++20", "-shared", "-fPIC", "-DMLAC_STAND_IN_HIP"]
    includes = [f"-I{ROOT}", f"-I{ROOT}/runtime/include"]
    subprocess.run(["c++", *flags, *includes, *sources, "-o", library], check=True)
    return ctypes.CDLL(str(library))


class GpuTensor(torch.Tensor):
    """Host memory that claims to be on a GPU."""

    __torch_function__ = torch._C._disabled_torch_function_impl

    @property
    def device(self):
        return self.claimed


def claim(tensor, device):
    tensor = tensor.as_subclass(GpuTensor)
    tensor.claimed = device
    return tensor


def make_gpu_case(gpu):
    case = make_case()
    device = torch.device("cuda", gpu)
    return case | {name: claim(case[name], device) for name in ("q", "kv", "indices")}


def relabel(bundle, target):
    """Makes a cpu bundle into an AMD one, with the parameters that the stand-in records."""
    (size,) = struct.unpack_from("<Q", bundle, 16)
    manifest = json.loads(bundle[24 : 24 + size])
    manifest["objects"][0] |= {"target": target, "kind": "hsaco", "features": []}
    parameters = [{"pointer": operand} for operand in (0, 1, 2, 4, 6)] + [{"scalar": 3}]
    launch = {"shared_bytes": 65536, "parameters": parameters}
    manifest["functions"][0]["steps"][0]["launch"] |= launch
    text = json.dumps(manifest).encode()
    body = struct.pack("<Q", len(text)) + text + bundle[24 + size :]
    return bundle[:12] + struct.pack("<I", zlib.crc32(body)) + body


@pytest.fixture(autouse=True)
def _rocm(hip, compiler, monkeypatch, tmp_path):
    source = mlac.variants.sparse_prefill(torch.bfloat16, 576).source
    command = [compiler.real, "-", "--target=cpu", "-o", "-"]
    bundle = subprocess.run(command, input=source.encode(), capture_output=True, check=True).stdout
    for target in ("gfx942", "gfx950"):
        (tmp_path / target).write_bytes(relabel(bundle, target))
    compiler.rewrite(
        f'echo "$@" >> "$0.log"\nfor last; do :; done\ncp "{tmp_path}/${{1#--target=}}" "$last"'
    )

    empty = torch.empty
    monkeypatch.setattr(torch.version, "hip", "7.1")
    monkeypatch.setattr(torch, "empty", lambda *a, device, **k: claim(empty(*a, **k), device))
    monkeypatch.setattr(torch._C, "_cuda_getCurrentRawStream", lambda i: STREAM + i, raising=False)


@pytest.mark.parametrize(("gpu", "target"), [(GFX942, "gfx942"), (GFX950, "gfx950")])
def test_launches_through_the_loaded_library(hip, compiler, gpu, target):
    case = make_gpu_case(gpu)
    out, _, lse = flash_mla_sparse_fwd(**case)
    assert [run.split()[:2] for run in compiler.runs] == [[f"--target={target}", "-"]]

    launch = Launch.in_dll(hip, "standIn")
    assert (launch.gpu, launch.shared_bytes, launch.stream) == (gpu, 65536, STREAM + gpu)
    tensors = (case["q"], case["kv"], case["indices"], out, lse)
    assert list(launch.words) == [tensor.data_ptr() for tensor in tensors]
    current = ctypes.c_int(-1)
    hip.hipGetDevice(ctypes.byref(current))
    assert current.value == 0


def test_refuses_the_wrong_gpu(compiler, monkeypatch):
    with pytest.raises(mlac.NotFoundError, match=r"hip:3 \(gfx90a\) runs none of the targets"):
        flash_mla_sparse_fwd(**make_gpu_case(GFX90A))
    monkeypatch.setenv("MLAC_TARGET", "sm_80")
    with pytest.raises(mlac.NotFoundError, match=r"hip:2 \(gfx950\) cannot run code for sm_80"):
        flash_mla_sparse_fwd(**make_gpu_case(GFX950))
    assert not compiler.runs


def test_compile_starts_with_the_gpu_only_if_it_runs_the_target(compiler, monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "current_device", lambda: GFX950)
    for target in (None, "gfx942"):
        mlac.compile("", target)
    options = [run.split()[:2] for run in compiler.runs]
    assert options == [["--target=gfx950", "-"], ["--target=gfx942", "--simulate"]]

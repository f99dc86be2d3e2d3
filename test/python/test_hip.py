"""mlac under PyTorch for ROCm, both of which are faked: see test/unit/runtime/StandInDriver.h."""

import ctypes
import json
import struct
import subprocess
import zlib
from functools import partial
from pathlib import Path

import pytest
import torch

import mlac
from mlac import compat
from mlac.compat import flash_mla_sparse_fwd
from sparse_case import make_case
from stock import name_prefill, run_compiler

pytestmark = pytest.mark.skipif(bool(torch.version.hip), reason="the real HIP is loaded")

ROOT = Path(__file__).parents[2]
GFX942, GFX950, GFX90A = 1, 2, 3
STREAM = 0x5000
DLPACK_ROCM = 10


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


Describe = ctypes.PYFUNCTYPE(ctypes.c_int, ctypes.py_object, ctypes.POINTER(ctypes.c_int32))
GetStream = ctypes.PYFUNCTYPE(
    ctypes.c_int, ctypes.c_int32, ctypes.c_int32, ctypes.POINTER(ctypes.c_void_p)
)


class Exchange(ctypes.Structure):
    """As in python/native/DLPack.h."""

    _fields_ = (("head", ctypes.c_void_p * 5), ("describe", Describe), ("get_stream", GetStream))


def call_python(name, result, **arguments):
    types = [getattr(ctypes, kind.rstrip("_")) for kind in arguments]
    return ctypes.PYFUNCTYPE(result, *types)((name, ctypes.pythonapi))(*arguments.values())


def describe(tensor, words):
    status = REAL.describe(tensor, words)
    words[2], words[3] = DLPACK_ROCM, tensor.claimed.index
    return status


def get_stream(kind, index, stream):
    stream[0] = STREAM + index if kind == DLPACK_ROCM else None
    return 0


CAPSULE = b"dlpack_exchange_api"
REAL = Exchange.from_address(
    call_python(
        "PyCapsule_GetPointer",
        ctypes.c_void_p,
        py_object=torch.Tensor.__dlpack_c_exchange_api__,
        c_char_p=CAPSULE,
    )
)
FAKE = Exchange(REAL.head, Describe(describe), GetStream(get_stream))


class GpuTensor(torch.Tensor):
    """Host memory that claims to be on a GPU."""

    __torch_function__ = torch._C._disabled_torch_function_impl
    __dlpack_c_exchange_api__ = call_python(
        "PyCapsule_New",
        ctypes.py_object,
        c_void_p=ctypes.addressof(FAKE),
        c_char_p=CAPSULE,
        c_void_p_=None,
    )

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
    parameters = [{"pointer": operand} for operand in (0, 1, 2, 4, 5)] + [{"scalar": 3}]
    launch = {"shared_bytes": 65536, "parameters": parameters}
    manifest["functions"][0]["steps"][0]["launch"] |= launch
    text = json.dumps(manifest).encode()
    body = struct.pack("<Q", len(text)) + text + bundle[24 + size :]
    return bundle[:12] + struct.pack("<I", zlib.crc32(body)) + body


@pytest.fixture(autouse=True)
def _rocm(hip, compiler, monkeypatch, tmp_path):
    bundle = run_compiler("--kernel", name_prefill(), "--target=cpu", "-o", "-")
    for target in ("gfx942", "gfx950"):
        (tmp_path / target).write_bytes(relabel(bundle, target))
    compiler.rewrite(
        f'echo "$@" >> "$0.log"\nfor last; do :; done\ncp "{tmp_path}/${{1#--target=}}" "$last"'
    )

    def fake(make):
        return lambda *arguments, device, **options: claim(make(*arguments, **options), device)

    monkeypatch.setattr(torch.version, "hip", "7.1")
    monkeypatch.setattr(torch, "empty", fake(torch.empty))
    monkeypatch.setattr(torch, "empty_strided", fake(torch.empty_strided))
    monkeypatch.setattr(torch._C, "_cuda_getDevice", lambda: 0, raising=False)


@pytest.mark.parametrize(("gpu", "target"), [(GFX942, "gfx942"), (GFX950, "gfx950")])
def test_launches_through_the_loaded_library(hip, compiler, gpu, target):
    case = make_gpu_case(gpu)
    out, _, lse = flash_mla_sparse_fwd(**case)
    assert [run.split()[0] for run in compiler.runs] == [f"--target={target}"]

    launch = Launch.in_dll(hip, "standIn")
    assert (launch.gpu, launch.shared_bytes, launch.stream) == (gpu, 65536, STREAM + gpu)
    tensors = (case["q"], case["kv"], case["indices"], out, lse)
    assert list(launch.words) == [tensor.data_ptr() for tensor in tensors]
    current = ctypes.c_int(-1)
    hip.hipGetDevice(ctypes.byref(current))
    assert current.value == 0


def name_kernel(call, monkeypatch):
    """The stock kernel that a call asks for."""
    monkeypatch.setenv("MLAC_JIT", "0")
    with pytest.raises(mlac.NotFoundError) as missing:
        call()
    return str(missing.value).split("'")[1]


@pytest.mark.parametrize("gpu", [GFX942, GFX950])
def test_what_bytes_hold_depends_on_the_chip(gpu, monkeypatch):
    def zeros(*shape, dtype=torch.uint8):
        return claim(torch.zeros(shape, dtype=dtype), torch.device("cuda", gpu))

    q, cache = zeros(1, 1, 4, 576, dtype=torch.bfloat16), zeros(2, 8, 1, 656)
    indices, slots = zeros(1, 1, 4, dtype=torch.int32), zeros(1, dtype=torch.int32)
    for call in (
        partial(mlac.decode, q, cache, 0.1, indices=indices),
        partial(mlac.gather, cache, slots),
        partial(mlac.store, zeros(1, 576, dtype=torch.bfloat16), cache, slots),
    ):
        named = partial(call, format="deepseek_v32_fnuz")
        assert "cache=deepseek_v32_fnuz." in name_kernel(named, monkeypatch)
        if gpu == GFX942:
            with pytest.raises(mlac.ArgumentError, match="gfx942 is e4m3fnuz: pass"):
                call()
        else:
            assert "cache=deepseek_v32." in name_kernel(call, monkeypatch)

    # FlashMLA and DeepGEMM know only e4m3fn, and SGLang's indexer follows the chip.
    flash = partial(compat.flash_mla_with_kvcache, q, cache, None, None, 512, None, indices=indices)
    assert "cache=deepseek_v32." in name_kernel(flash, monkeypatch)
    monkeypatch.setattr(GpuTensor, "view", lambda t, *s: zeros(*s, dtype=t.dtype))
    monkeypatch.setattr(GpuTensor, "reshape", lambda t, s: zeros(*s, dtype=t.dtype))
    index_q, weights = zeros(1, 1, 4, 128, dtype=torch.bfloat16), zeros(1, 4, dtype=torch.float32)
    paged = index_q, zeros(2, 8, 1, 132), weights, slots, zeros(1, 2, dtype=torch.int32), None, 16
    for call, follows_chip in (
        (partial(compat.fp8_paged_mqa_logits, *paged), False),
        (partial(compat.tilelang_fp8_paged_mqa_logits, *paged), True),
        (partial(compat.tilelang_fp8_paged_mqa_logits, *paged, fnuz=False), False),
        (partial(compat.act_quant, index_q), True),
        (partial(compat.act_quant, index_q, fnuz=False), False),
    ):
        assert ("_fnuz" in name_kernel(call, monkeypatch)) == (follows_chip and gpu == GFX942)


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

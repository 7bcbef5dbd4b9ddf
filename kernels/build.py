"""Compiles the kernels to ozyd.ptx, or with --check only says whether that file is current.

Needs `pip install nvidia-cuda-nvrtc-cu12==12.2.140`, and no GPU. A newer compiler's PTX would shut out older drivers.
"""

import argparse
import ctypes
import sys
from importlib import metadata
from pathlib import Path

KERNELS = Path(__file__).resolve().parent
PTX = KERNELS / "ozyd.ptx"
HEADER = "// Generated from ozyd.cu by build.py. Do not edit.\n"
OPTIONS = [b"--gpu-architecture=compute_60", b"--std=c++17", b"-default-device", f"--include-path={KERNELS}".encode()]


def compile_kernels() -> str:
    folder = Path(str(metadata.distribution("nvidia-cuda-nvrtc-cu12").locate_file("nvidia/cuda_nvrtc/lib")))
    ctypes.CDLL(str(folder / "libnvrtc-builtins.so.12.2"))
    nvrtc = ctypes.CDLL(str(folder / "libnvrtc.so.12"))
    program = ctypes.c_void_p()
    nvrtc.nvrtcCreateProgram(ctypes.byref(program), (KERNELS / "ozyd.cu").read_bytes(), b"ozyd.cu", 0, None, None)

    def fetch(what: str) -> str:
        size = ctypes.c_size_t()
        getattr(nvrtc, f"nvrtcGet{what}Size")(program, ctypes.byref(size))
        text = ctypes.create_string_buffer(size.value)
        getattr(nvrtc, f"nvrtcGet{what}")(program, text)
        return text.value.decode()

    failed = nvrtc.nvrtcCompileProgram(program, len(OPTIONS), (ctypes.c_char_p * len(OPTIONS))(*OPTIONS))
    if (log := fetch("ProgramLog")) or failed:
        sys.exit(log)
    return HEADER + fetch("PTX")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="fail if ozyd.ptx is not what the sources compile to")
    if not parser.parse_args().check:
        PTX.write_text(compile_kernels())
    elif PTX.read_text() != compile_kernels():
        sys.exit("kernels/ozyd.ptx is stale: run `python kernels/build.py`")


if __name__ == "__main__":
    main()

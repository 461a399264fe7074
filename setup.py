"""Builds the forest core. Everything else about the package is in pyproject.toml."""

import sysconfig
from glob import glob

from pybind11.setup_helpers import ParallelCompile, Pybind11Extension
from setuptools import setup

# Without contraction, floating-point results are the same on arm64 and x86.
flags = ["-O3", "-ffp-contract=off", "-fno-math-errno", "-fno-trapping-math"]
if sysconfig.get_platform().endswith("x86_64"):
    flags.append("-msse4.1")  # 128-bit vectors, as on a Pi

ParallelCompile(default=2).install()
setup(
    ext_modules=[
        Pybind11Extension(
            "edgevision._core",
            sorted(glob("cpp_core/**/*.cpp", recursive=True)),
            depends=sorted(glob("cpp_core/**/*.h", recursive=True)),
            include_dirs=["cpp_core"],
            cxx_std=17,
            extra_compile_args=flags,
        )
    ]
)

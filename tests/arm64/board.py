"""An emulated Raspberry Pi 4: an arm64 Python under qemu, with a wheel cross-built for it.

`python -m tests.arm64.board [VERSION...]` puts a wheel for each Python version in dist/.
All that is fetched or built is kept under build/arm64/.
"""

import importlib.metadata
import os
import re
import shutil
import subprocess
import sys
from functools import cached_property
from pathlib import Path

ROOT = Path(__file__).parents[2]
CACHE = ROOT / "build" / "arm64"
PYTHONS = ("3.10", "3.11", "3.13")  # JetPack 6, and Raspberry Pi OS Bookworm and Trixie
TOOLS = "aarch64-linux-gnu-"
QEMU = ("qemu-aarch64", "-cpu", "cortex-a72", "-L", "/usr/aarch64-linux-gnu")
PACKAGES = ("setuptools", "pybind11", "pytest", "pytest-timeout", "hypothesis")
PLATFORMS = [f"--platform=manylinux{tag}_aarch64" for tag in ("_2_34", "_2_28", "_2_17", "2014")]
# JetPack 6 is the oldest system that a wheel has to load on.
NEWEST_SYMBOLS = {"GLIBC": (2, 35), "GLIBCXX": (3, 4, 30), "CXXABI": (1, 3, 13)}


def output_of(*command, **options):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, **options).stdout


class Board:
    def __init__(self, version="3.13"):
        self.version, self.folder = version, CACHE / version
        self.site = self.folder / "site"  # the dependencies
        self.installed = self.folder / "installed"  # the wheel

    def python(self, *arguments, qemu=(), env=(), cwd=None):
        """Runs the arm64 Python with the wheel installed, and returns what it prints."""
        _ = self.wheel
        return self._python(*arguments, qemu=qemu, env=env, cwd=cwd or self.installed)

    @property
    def core(self):
        _ = self.wheel
        return next(self.installed.glob("edgevision/_core*.so"))

    @cached_property
    def wheel(self):
        """The arm64 Python runs setup.py, for its flags and tags; the compiler runs natively."""
        self._fetch()
        source, wheels = self._copy_source(), self.folder / "wheel"
        shutil.rmtree(wheels, ignore_errors=True)
        compiler = {"CC": f"{TOOLS}gcc", "CXX": f"{TOOLS}g++", "LDFLAGS": "-Wl,--strip-debug"}
        compiler |= dict.fromkeys(["CFLAGS", "CXXFLAGS"], "-DNDEBUG")
        compiler |= dict.fromkeys(["LDSHARED", "LDCXXSHARED"], f"{TOOLS}g++ -shared")
        build = f"from setuptools import build_meta; build_meta.build_wheel({str(wheels)!r})"
        print(f"Building for arm64 and Python {self.version}", file=sys.stderr)
        self._python("-c", build, env=compiler, cwd=source)
        (wheel,) = wheels.iterdir()
        shutil.rmtree(self.installed, ignore_errors=True)
        shutil.unpack_archive(wheel, self.installed, "zip")
        return wheel

    def too_new_symbols(self):
        needed = re.findall(r"\b([A-Z]+)_([0-9.]+)", output_of(f"{TOOLS}objdump", "-p", self.core))
        return [
            f"{library}_{version}"
            for library, version in needed
            if tuple(map(int, version.split("."))) > NEWEST_SYMBOLS.get(library, (99,))
        ]

    def _python(self, *arguments, qemu=(), env=(), cwd=None):
        own = {"PYTHONPATH": f"{self.installed}:{self.site}:{ROOT}", "PYTHONNOUSERSITE": "1"}
        own |= {"OPENBLAS_NUM_THREADS": "1", **dict(env)}
        python = self.folder / "python" / "bin" / f"python{self.version}"
        command = [*QEMU, *qemu, python, *arguments]
        done = subprocess.run(
            command, env=os.environ | own, cwd=cwd, text=True, capture_output=True
        )
        if done.returncode:
            raise RuntimeError(f"under qemu:\n{done.stdout[-6000:]}\n{done.stderr[-6000:]}")
        return done.stdout

    def _fetch(self):
        stamp = self.folder / "fetched"
        programs = ["qemu-aarch64=qemu-user", f"{TOOLS}g++=g++-aarch64-linux-gnu"]
        subprocess.run([ROOT / "tests" / "system-packages.sh", *programs], check=True)
        needed = [*PACKAGES, *_dependencies()]
        if stamp.exists() and stamp.read_text().split("\n") == needed:
            return
        if not shutil.which("micromamba"):
            sys.exit("Install micromamba first: it fetches the arm64 Pythons from conda-forge.")
        print(f"Fetching Python {self.version} and its packages for arm64", file=sys.stderr)
        for folder in (self.folder / "python", self.site):
            shutil.rmtree(folder, ignore_errors=True)
        output_of(
            *("micromamba", "create", "-y", "-q", "--no-pyc", "--platform", "linux-aarch64"),
            *("-p", self.folder / "python", "-c", "conda-forge", f"python={self.version}"),
        )
        # pip reads markers with the host's Python, so what only 3.10 needs is named here.
        older = ["exceptiongroup", "tomli"] if self.version == "3.10" else []
        output_of(
            *(sys.executable, "-m", "pip", "install", "-q", "--no-compile", "--target", self.site),
            *("--only-binary=:all:", "--python-version", self.version, *PLATFORMS, *needed, *older),
            "--no-warn-conflicts",
        )
        stamp.write_text("\n".join(needed))

    def _copy_source(self):
        """Copies keep their times, so the core is compiled again only after a change."""
        source = self.folder / "source"
        for stale in (source / "edgevision", source / "cpp_core", *source.glob("*.egg-info")):
            shutil.rmtree(stale, ignore_errors=True)
        for built in source.glob("build/lib*/**/*"):
            if built.is_file() and built.suffix != ".so":
                built.unlink()
        for name in ("edgevision", "cpp_core"):
            skipped = shutil.ignore_patterns("*.so", "__pycache__")
            shutil.copytree(ROOT / name, source / name, ignore=skipped)
        for name in ("pyproject.toml", "setup.py", "README.md", "LICENSE"):
            shutil.copy2(ROOT / name, source)
        for core in source.glob("build/lib*/edgevision/*.so"):
            if core.stat().st_mtime < (ROOT / "setup.py").stat().st_mtime:  # its flags
                core.unlink()
        return source


def _dependencies():
    return [line for line in importlib.metadata.requires("edgevision") if "extra ==" not in line]


def main(versions):
    (ROOT / "dist").mkdir(exist_ok=True)
    for version in versions or PYTHONS:
        board = Board(version)
        if symbols := board.too_new_symbols():
            sys.exit(f"JetPack 6 lacks {', '.join(symbols)}: build on Debian 12 or Ubuntu 22.04.")
        board.python("-c", "from edgevision.vision.model import load_model; load_model()")
        print(shutil.copy(board.wheel, ROOT / "dist"))


if __name__ == "__main__":
    main(sys.argv[1:])

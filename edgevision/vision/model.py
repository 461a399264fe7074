"""A model is a chain of stages. Its file is a NumPy archive: a JSON manifest, and forests' arrays.

The archive's checksums catch damage, and the core checks every index before it runs a stage.
"""

import json
import os
import zipfile
import zlib
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from tokenize import TokenError
from typing import Any

import numpy as np

from edgevision import _core
from edgevision.errors import UserError
from edgevision.vision.fields import COLUMN

SHIPPED = Path(__file__).parent.parent / "models" / "default.forest"
FORMAT = 1
LARGEST_BYTES = 512 << 20  # unpacked
ARRAYS = ("tests", "children", "leaves")


@dataclass
class Forest:
    """cpp_core/forest.h gives the arrays' layout."""

    trees: int
    tests: np.ndarray
    leaves: np.ndarray
    step: list[float]
    bias: list[float]
    children: np.ndarray = field(default_factory=lambda: np.zeros(0, np.int32))
    under: dict[str, tuple[float, float]] = field(default_factory=dict)


@dataclass(frozen=True)
class Stage:
    """cpp_core/stage.h gives the meaning of `layout`, which names its fields."""

    name: str
    layout: dict[str, Any]
    forests: tuple[Forest, ...] = ()
    floors: tuple[int, ...] = ()

    @cached_property
    def core(self) -> _core.Stage:
        branches = [
            _core.Branch(
                [(COLUMN[name], low, high) for name, (low, high) in forest.under.items()],
                forest.tests,
                forest.children,
                forest.leaves,
                forest.trees,
                forest.step,
                forest.bias,
            )
            for forest in self.forests
        ]
        columns: dict[str, Any] = {
            "anchor": COLUMN[self.layout["anchor"] + "_x"],
            "unit": COLUMN[self.layout["unit"]],
            "fields": [COLUMN[name] for name in self.layout["fields"]],
        }
        return _core.Stage(**self.layout | columns, branches=branches, floors=list(self.floors))

    def lean(self) -> "Stage":
        """Runs the same in half the memory, but cannot be saved: only the core has its forests."""
        stage = replace(self, forests=())
        vars(stage)["core"] = self.core
        return stage


@dataclass(frozen=True)
class Model:
    scan: Stage  # proposes places
    find: tuple[Stage, ...]  # settle where each proposal is, and whether it is a head
    read: tuple[Stage, ...]  # give a head its contour, pose and smile
    # What makes odds true: a scale for each kind of evidence, then a shift.
    head_calibration: tuple[float, ...] = (1.0, 0.0, 0.0)
    smile_calibration: tuple[float, ...] = (1.0, 0.0)

    @property
    def stages(self) -> tuple[Stage, ...]:
        return (self.scan, *self.find, *self.read)


def save_stages(path: Path, stages: tuple[Stage, ...], **about: Any) -> None:
    arrays: dict[str, Any] = {}
    entries = []
    for stage in stages:
        forests = [vars(forest).copy() for forest in stage.forests]
        for index, forest in enumerate(forests):
            arrays |= {f"{stage.name}.{index}.{name}": forest.pop(name) for name in ARRAYS}
        entries.append(
            {"name": stage.name, "layout": stage.layout, "forests": forests, "floors": stage.floors}
        )
    manifest = json.dumps({"format": FORMAT, "stages": entries, **about}).encode()
    partial = path.with_name(path.name + ".partial")
    with partial.open("wb") as file:
        np.savez_compressed(file, manifest=np.frombuffer(manifest, np.uint8), **arrays)
    os.replace(partial, path)


def save_model(path: Path, model: Model) -> None:
    calibration = [model.head_calibration, model.smile_calibration]
    save_stages(path, model.stages, find=len(model.find), calibration=calibration)


def load_stages(path: Path, lean: bool = False) -> tuple[tuple[Stage, ...], dict[str, Any]]:
    with path.open("rb") as file, np.lib.npyio.NpzFile(file) as archive:
        assert archive.zip is not None
        if sum(member.file_size for member in archive.zip.infolist()) > LARGEST_BYTES:
            raise UserError(f"{path}: a model may unpack to {LARGEST_BYTES >> 20} MB at most")
        manifest = json.loads(archive["manifest"].tobytes())
        if manifest["format"] != FORMAT:
            raise UserError(
                f"{path}: the model has format {manifest['format']!r}, and this version of "
                f"edgevision reads format {FORMAT}"
            )
        stages = []
        for entry in manifest["stages"]:
            forests = tuple(
                Forest(**forest | {name: archive[f"{entry['name']}.{i}.{name}"] for name in ARRAYS})
                for i, forest in enumerate(entry["forests"])
            )
            stage = Stage(entry["name"], entry["layout"], forests, tuple(entry["floors"]))
            stages.append(stage.lean() if lean else stage)
    return tuple(stages), manifest


def load_model(path: Path | None = None, lean: bool = False) -> Model:
    path = Path(path or SHIPPED)
    if not path.is_file():
        raise UserError(f"{path}: no such model file")
    try:
        stages, manifest = load_stages(path, lean)
        for stage in stages:
            _ = stage.core
        if not stages[0].floors:
            raise ValueError("its first stage cannot scan")
        end = 1 + manifest["find"]
        head, smile = (tuple(map(float, terms)) for terms in manifest["calibration"])
        sound = (len(head), len(smile)) == (3, 2) and np.isfinite(head + smile).all()
        if not (sound and 1 <= end <= len(stages)):
            raise ValueError("its stage count or calibration is out of range")
        return Model(stages[0], stages[1:end], stages[end:], head, smile)
    except PermissionError:
        raise
    except (
        AttributeError,
        EOFError,
        LookupError,
        MemoryError,
        OSError,
        RuntimeError,
        TokenError,
        TypeError,
        ValueError,
        zipfile.BadZipFile,
        zlib.error,
    ) as error:
        cause = str(error).split("\n")[0][:120]
        raise UserError(f"{path}: not a model file, or a damaged one ({cause})") from error

"""Publishing the web demo as a Space. The package is on no index, so the Space carries it as a wheel."""

import importlib
import importlib.metadata
import tomllib
from pathlib import Path
from typing import Any

from huggingface_hub import SpaceCard, SpaceCardData
from packaging.requirements import Requirement
from wheel.wheelfile import WheelFile

from .licenses import license_id
from .publishing import Published, stage_checkpoint, upload

APP = '''"""Starts the semvlbert demo from the wheel and the checkpoint beside this file."""

import sys
import tempfile
import zipfile
from pathlib import Path

# A Space installs requirements.txt before it has the repository's files, so the wheel is unpacked here.
here, site = Path(__file__).parent, tempfile.mkdtemp()
zipfile.ZipFile(here / "{wheel}").extractall(site)
sys.path.insert(0, site)

import semvlbert
from semvlbert.apps.app import build_app, launch

launch(build_app(semvlbert.pipeline(here / "checkpoint")), host=None, port=None)
'''


def _package_files() -> dict[str, Path]:
    """Every file of the package, by its name in a wheel."""
    patterns = [("semvlbert", "**/*")]
    # A clone's folders may hold private files too, so there pyproject.toml says what belongs.
    if (project := Path(__file__).parents[1] / "pyproject.toml").is_file():
        layout = tomllib.loads(project.read_text(encoding="utf-8"))["tool"]["setuptools"]
        patterns = [(package, "**/*.py") for package in layout["package-dir"]]
        patterns += [(package, pattern) for package, some in layout["package-data"].items() for pattern in some]
    files = {"semvlbert_cli.py": Path(str(importlib.import_module("semvlbert_cli").__file__))}
    for package, pattern in patterns:
        root = Path(importlib.import_module(package).__path__[0])
        for file in root.glob(pattern):
            parts = file.relative_to(root).parts
            if file.is_file() and not any(part.startswith((".", "__pycache__")) for part in parts):
                files["/".join([*package.split("."), *parts])] = file
    return files


def _requirements() -> str:
    """The package's own, and the page's. A Space takes Gradio's version from its card."""
    needed = [
        requirement
        for requirement in map(Requirement, importlib.metadata.requires("semvlbert") or [])
        if requirement.marker is None or any(requirement.marker.evaluate({"extra": x}) for x in ("app", "demo"))
    ]
    return "".join(f"{x.name}{x.specifier}\n" for x in needed if x.name not in ("semvlbert", "gradio"))


def build_wheel(folder: Path) -> Path:
    """Pack the installed package, however it was installed."""
    distribution = importlib.metadata.distribution("semvlbert")
    stem = f"semvlbert-{distribution.version}"
    path = folder / f"{stem}-py3-none-any.whl"
    with WheelFile(path, "w") as wheel:
        for name, file in sorted(_package_files().items()):
            wheel.write(file, name)
        wheel.writestr(
            f"{stem}.dist-info/METADATA", distribution.read_text("METADATA") or distribution.read_text("PKG-INFO")
        )
        wheel.writestr(f"{stem}.dist-info/entry_points.txt", distribution.read_text("entry_points.txt"))
        wheel.writestr(f"{stem}.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
    return path


def publish_space(checkpoint: str | Path, repo_id: str, license: str = "apache-2.0", **options: Any) -> Published:
    """`options` are those of `upload`."""

    def stage(folder: Path, name: str) -> None:
        stage_checkpoint(checkpoint, folder / "checkpoint", name, license)
        (folder / "checkpoint" / "README.md").unlink()  # it would describe a model repository
        (folder / "app.py").write_text(APP.format(wheel=build_wheel(folder).name))
        (folder / "requirements.txt").write_text(_requirements())
        data = SpaceCardData(
            title="Semantic VL-BERT",
            sdk="gradio",
            sdk_version=importlib.metadata.version("gradio"),
            python_version="3.14",
            app_file="app.py",
            license=license_id(license),
        )
        SpaceCard(f"---\n{data.to_yaml()}\n---\n\nType a phrase, and see the box that it means.\n").save(
            folder / "README.md"
        )

    return upload(stage, repo_id, "space", **options)

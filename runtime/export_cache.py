"""Where the ONNX backend keeps its exports: a folder for each source, with its newest weights' graphs."""

import contextlib
import hashlib
import json
import os
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any

from huggingface_hub import cached_assets_path
from transformers.utils import cached_file

from ..formats.files import build_once, digest, read_json_object, write_atomically
from ..hub.default import code_digest

DETECTOR, ENCODER, SCORER = "detector.onnx", "region_encoder.onnx", "phrase_scorer.onnx"
READER = "label_reader.onnx"
SOURCES_KEPT = 4  # of models, and as many of detectors
_EXPORTER = ("export.py", "int8.py", "byte_patches.py")


def local_folder(source: str, hub: dict[str, Any]) -> Path:
    """A folder itself, or a Hub id's folder in the cache, which is named after its commit."""
    return Path(str(cached_file(source, "config.json", **hub))).parent


def _files_digest(folder: Path, note: Path) -> list[str]:
    """Of a checkpoint's content. `note` remembers it until a file changes, since hashing is slow."""
    paths = [path for pattern in ("config.json", "*.safetensors", "*.bin") for path in sorted(folder.glob(pattern))]
    stamp = [[x.st_ino, x.st_size, x.st_mtime_ns, x.st_ctime_ns] for x in map(Path.stat, paths)]
    if (known := read_json_object(note)).get("stamp") == stamp:
        return known["digests"]
    digests = []
    for path in paths:
        with path.open("rb") as file:
            digests.append(hashlib.file_digest(file, "sha256").hexdigest())
    with contextlib.suppress(OSError):  # a read-only cache still serves
        write_atomically(note, json.dumps({"stamp": stamp, "digests": digests}).encode())
    return digests


def weights_key(source: str, hub: dict[str, Any], note: Path) -> list[str]:
    """Tells a checkpoint's weights from others without loading them: a folder's content, or a Hub id's commit."""
    return _files_digest(Path(source), note) if os.path.isdir(source) else [local_folder(source, hub).name]


def _remove_old(home: Path, kind: str, key: str) -> None:
    stale = [x for x in home.iterdir() if x.is_dir() and not x.name.startswith(".") and not x.name.endswith(key)]
    with contextlib.suppress(FileNotFoundError):  # another process is at it too
        stale += sorted(home.parent.glob(f"{kind}-{'[0-9a-f]' * 32}"), key=os.path.getmtime)[:-SOURCES_KEPT]
    for folder in stale:
        shutil.rmtree(folder, ignore_errors=True)


def cached_export(kind: str, source: str, hub: dict[str, Any], variant: str, write: Callable[[Path], None]) -> Path:
    """The folder that `write` fills, once for each `variant` of the checkpoint `source`, a folder or Hub id.

    A new export removes those of the source's older weights, and of the sources that were used longest ago.
    """
    name = os.path.realpath(source) if os.path.isdir(source) else f"{source}@{hub.get('revision')}"
    root = cached_assets_path("semvlbert", "onnx", assets_dir=hub.get("cache_dir"))
    home = root / f"{kind}-{digest(os.fsencode(name))}"
    weights = weights_key(source, hub, home / "source.json")
    exporter = digest(b"".join(Path(__file__).with_name(name).read_bytes() for name in _EXPORTER))
    key = digest(json.dumps([weights, code_digest(), exporter]).encode())
    if not (folder := home / f"{variant}-{key}").exists():
        build_once(folder, write)
        _remove_old(home, kind, key)
    with contextlib.suppress(OSError):
        os.utime(home)
    return folder

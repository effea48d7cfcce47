"""A detector that has no Hub id travels inside the checkpoint."""

import shutil
from pathlib import Path
from typing import Any

from huggingface_hub import snapshot_download

BUNDLED = "./detector"
_FILES = ("config.json", "preprocessor_config.json", "model*.safetensors*", "pytorch_model*.bin*")


def bundle(detector: str, checkpoint: str | Path) -> None:
    target = Path(checkpoint, BUNDLED)
    if not Path(detector, "preprocessor_config.json").is_file():
        raise ValueError(f"{detector} is not a detector's checkpoint: it has no preprocessor_config.json.")
    if target.resolve() != Path(detector).resolve():
        target.mkdir(parents=True, exist_ok=True)
        for file in (file for pattern in _FILES for file in Path(detector).glob(pattern)):
            shutil.copyfile(file, target / file.name)


def find_bundled(checkpoint: str | Path, subfolder: str, **hub: Any) -> str:
    """The local folder of the detector inside a checkpoint's folder or Hub repository."""
    inner = Path(subfolder or "", BUNDLED)
    if not Path(checkpoint).is_dir():
        checkpoint = snapshot_download(str(checkpoint), allow_patterns=f"{inner.as_posix()}/*", **hub)
    return str(Path(checkpoint, inner).absolute())

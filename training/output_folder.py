"""The output folder: what may be overwritten, and which checkpoint a run resumes from."""

import json
import shutil
from dataclasses import asdict
from pathlib import Path
from typing import Any

from accelerate import PartialState

from .arguments import Arguments
from .files import write_atomically

SETTINGS = "run_settings.json"
# Flags of TrainingArguments that decide the weights. The rest may change when a run resumes.
_DECISIVE = [
    *("learning_rate", "weight_decay", "warmup_steps", "lr_scheduler_type", "num_train_epochs", "max_steps", "seed"),
    *("per_device_train_batch_size", "gradient_accumulation_steps", "world_size", "data_seed", "optim"),
]
_ADVICE = "Choose another --output_dir, or pass --overwrite_output_dir."
_FREE = {"cooldown", "overwrite_output_dir", "eval_splits", "max_eval_samples", "cache_dir"}


def _settings(args: Arguments) -> dict[str, Any]:
    settings = asdict(args.model) | asdict(args.data) | asdict(args.mix)
    settings |= {key: getattr(args.training, key) for key in _DECISIVE}
    return json.loads(json.dumps({key: value for key, value in settings.items() if key not in _FREE}))


def _checkpoints(folder: Path) -> list[Path]:
    numbered = [path for path in folder.glob("checkpoint-*") if path.name.removeprefix("checkpoint-").isdigit()]
    return sorted(numbered, key=lambda path: int(path.name.removeprefix("checkpoint-")))


def _is_whole(checkpoint: Path) -> bool:
    """The Trainer writes its state last, and `GroundingTrainer` has every process finish before that."""
    try:
        json.loads((checkpoint / "trainer_state.json").read_bytes())
    except (OSError, ValueError):
        return False
    return (checkpoint / "model.safetensors").exists()


def holds_model(folder: str | Path) -> bool:
    return any(any(Path(folder).glob(pattern)) for pattern in ("model*.safetensors", "pytorch_model*.bin"))


def check_same_run(args: Arguments) -> None:
    path = Path(str(args.training.output_dir), SETTINGS)
    before = json.loads(path.read_bytes()) if path.exists() else {}
    if changed := [key for key, value in _settings(args).items() if before.get(key) != value]:
        raise ValueError(f"{path.parent} holds a run with other settings ({', '.join(changed[:5])}). {_ADVICE}")


def find_resume_point(args: Arguments) -> str | None:
    """The checkpoint to go on from, if any. Refuses a folder that holds a model or a different run."""
    folder, asked = Path(str(args.training.output_dir)), args.training.resume_from_checkpoint
    whole = [str(path) for path in _checkpoints(folder) if _is_whole(path)]
    named = asked if asked and str(asked).lower() != "true" else None
    if named and not _is_whole(Path(named)):
        raise ValueError(f"{named} is not a whole checkpoint. Leave out the flag to resume from the last whole one.")
    if not args.model.overwrite_output_dir:
        if holds_model(folder):
            raise ValueError(f"{folder} already holds a model. {_ADVICE}")
        if whole and not (named and Path(named).resolve().parent == folder.resolve()):
            check_same_run(args)
    elif not asked:
        return None
    return named or (whole[-1] if whole else None)


def claim(args: Arguments, resume_point: str | None) -> None:
    """Just before training: drop half-written checkpoints, and an overwritten run's, and record the settings."""
    folder = Path(str(args.training.output_dir))
    PartialState().wait_for_everyone()
    if args.training.should_save:
        for checkpoint in _checkpoints(folder):
            # Without our record, the folder is someone else's, and what it holds is not ours to judge.
            broken = (folder / SETTINGS).exists() and not _is_whole(checkpoint)
            replaced = args.model.overwrite_output_dir and not resume_point
            if (broken or replaced) and checkpoint.resolve() != Path(args.model.model_name_or_path or "").resolve():
                shutil.rmtree(checkpoint)
        for staging in folder.glob(".partial-*"):
            shutil.rmtree(staging)
        write_atomically(folder / SETTINGS, json.dumps(_settings(args), indent=1).encode())
    PartialState().wait_for_everyone()

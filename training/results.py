"""results.json: what a run trained on and scored, for the model card. It holds no local path."""

import json
import os
from pathlib import Path
from typing import Any

from .arguments import Arguments
from .files import write_atomically
from .output_folder import holds_model

RESULTS = "results.json"


def save_results(args: Arguments, trainer: Any, metrics: dict[str, float]) -> None:
    """An evaluation of the folder's own model adds to its results. One of another model goes to eval_results.json."""
    folder, training, source = Path(str(args.training.output_dir)), args.training, args.model.model_name_or_path
    own = training.do_train or (source and Path(source).resolve() == folder.resolve()) or not holds_model(folder)
    path = folder / (RESULTS if own else "eval_results.json")
    results = json.loads(path.read_bytes()) if path.exists() and not training.do_train else {}
    if training.do_train:
        own_files = args.data.train_file or any(os.path.exists(name) for name in args.data.dataset)
        results["training"] = {
            "task": args.model.task,
            "started_from": "a local checkpoint"
            if source and os.path.exists(source)
            else source or f"the {args.model.preset} preset",
            "datasets": [name for name in args.data.dataset if not os.path.exists(name)],
            "own_data": bool(own_files),
            "synthetic_data": bool(args.mix.screens or args.mix.object_phrases or args.mix.negative_phrases),
            "epochs": round(trainer.state.epoch or 0, 2),
            "steps": trainer.state.global_step,
            "batch_size": training.train_batch_size * training.gradient_accumulation_steps * training.world_size,
            "learning_rate": training.learning_rate,
            "processes": training.world_size,
        }
    partial = args.data.missing_images != "error" or args.data.max_eval_samples is not None
    for name in trainer.eval_dataset if metrics else []:
        scores = {key: metrics[f"eval_{name}_{key}"] for key in ("accuracy", "phrases")}
        results.setdefault("evaluation", {})[name] = {**scores, "partial": partial}
    write_atomically(path, json.dumps(results, indent=1).encode())

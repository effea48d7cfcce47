"""What train_hf.py does: load, cache, train, evaluate, save and publish."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from transformers import set_seed

from ..modeling_semvlbert import SemanticVLBertForGrounding
from .arguments import Arguments
from .cache import detection_cache, feature_cache
from .collator import GroundingCollator
from .data import attach_detections, attach_mattnet_detections, evaluation_examples, load_pictures
from .files import write_atomically
from .metric import is_correct
from .mix import TrainingMix
from .output_folder import claim, find_resume_point
from .pretraining import pretraining_trainer
from .results import save_results
from .screens import make_screens
from .starting_point import load_config_and_processor, load_model
from .trainer import GroundingTrainer, Publisher, compute_metrics


def _grounding_trainer(
    args: Arguments, config: Any, processor: Any, source: str | None, **options: Any
) -> GroundingTrainer:
    data, training = args.data, args.training
    evaluating = training.do_eval or training.eval_strategy != "no"
    pictures, evaluation = load_pictures(data, training.do_train, evaluating, processor)
    model = load_model(SemanticVLBertForGrounding, config, source)
    if training.device.type == "cpu" and (config.use_geometry_bias or config.use_labels):
        model.set_attn_implementation("eager")  # a learned bias sends SDPA down a slower path

    dtype = torch.bfloat16 if training.bf16 else torch.float32
    seen = [x for some in [pictures, *evaluation.values()] for x in some if x.image]
    if undetected := [picture for picture in seen if data.boxes != "gt" or picture.given is None]:
        if data.detections_file:
            attach_mattnet_detections(undetected, data.detections_file)
        else:
            detections = detection_cache(data.cache_path, processor, training.device, dtype)
            attach_detections(undetected, detections, processor.detector.config.id2label)
    screens = []
    if training.do_train and args.mix.screens:
        if not (photographs := [x for x in pictures if x.image and x.coco and x.given]):
            raise ValueError("--screens cuts its tiles from RefCOCO's photographs. Add --dataset refcoco.")
        with training.main_process_first():
            screens = make_screens(photographs, args.mix.screens, "train", data.cache_path / "screens")
    features = None
    if config.freeze_backbone:
        features = feature_cache(data.cache_path, model.region_encoder.backbone, processor, training.device, dtype)
        features.fill(str(picture.image) for picture in seen + [screen.picture for screen in screens])
    return GroundingTrainer(
        model,
        training,
        data_collator=GroundingCollator(processor, config, features, dtype),
        train_dataset=TrainingMix(pictures, screens, data.boxes, args.mix, processor.tokenizer) if pictures else None,
        eval_dataset=evaluation_examples(evaluation, data.boxes) or None,
        processing_class=processor,
        compute_metrics=compute_metrics,
        **options,
    )


def _evaluate(trainer: Any) -> dict[str, float]:
    """Score each evaluation set, and write every phrase's answer to predictions/ for later comparison."""
    metrics: dict[str, float] = {}
    for name, examples in trainer.eval_dataset.items():
        output = trainer.predict(examples, metric_key_prefix=f"eval_{name}")
        metrics |= output.metrics
        answers = zip(
            examples,
            output.predictions.tolist(),
            is_correct(output.predictions, output.label_ids).tolist(),
            strict=True,
        )
        rows = [
            {"image": x.view.picture.key, "phrase": x.phrase.text, "box": box, "correct": ok} for x, box, ok in answers
        ]
        if trainer.is_world_process_zero():
            write_atomically(Path(trainer.args.output_dir, "predictions", f"{name}.json"), json.dumps(rows).encode())
            print(f"{name}: {100 * metrics[f'eval_{name}_accuracy']:.1f}% of {len(rows)} phrases")
    return metrics


def run(
    args: Arguments, default_checkpoint: Callable[[], str] | None = None, publisher: Publisher | None = None
) -> GroundingTrainer:
    training = args.training
    if not (training.do_train or training.do_eval):
        raise ValueError("Nothing to do: pass --do_train, --do_eval or both.")
    if not training.do_train and (training.push_to_hub or not args.model.model_name_or_path):
        raise ValueError(
            "Without --do_train, name a model with --model_name_or_path, and publish with `semvlbert push`."
        )
    resume_point = find_resume_point(args) if training.do_train else None
    set_seed(training.seed)
    config, processor, source = load_config_and_processor(args.model, default_checkpoint)
    build = pretraining_trainer if args.model.task == "pretraining" else _grounding_trainer
    trainer = build(args, config, processor, source, publisher=publisher, cooldown=args.model.cooldown)
    if training.do_train:
        claim(args, resume_point)
        trainer.train(resume_from_checkpoint=resume_point)
        trainer.save_model(_internal_call=True)
    metrics = _evaluate(trainer) if training.do_eval else {}
    if trainer.is_world_process_zero():
        save_results(args, trainer, metrics)
    if training.push_to_hub:
        trainer.push_to_hub()
    return trainer

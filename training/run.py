"""What train_hf.py does: load, cache, train, evaluate, save and publish."""

from collections.abc import Callable
from typing import Any

import torch
from huggingface_hub import get_token
from huggingface_hub.utils import validate_repo_id
from transformers import set_seed

from ..modeling_semvlbert import SemanticVLBertForGrounding
from .arguments import Arguments
from .blanks import make_blanks
from .cache import detection_cache, feature_cache
from .collator import GroundingCollator
from .data import (
    attach_detections,
    attach_mattnet_detections,
    evaluation_examples,
    load_pictures,
    report_missed_targets,
)
from .mix import TrainingMix
from .output_folder import OutputFolder
from .pretraining import pretraining_trainer
from .results import evaluate_and_record, record_training
from .screens import make_screens
from .starting_point import load_config_and_processor, load_model
from .trainer import GroundingTrainer, Publisher, compute_metrics, repo_id


def _grounding_trainer(
    args: Arguments, config: Any, processor: Any, source: str | None, **options: Any
) -> GroundingTrainer:
    data, training = args.data, args.training
    evaluating = training.do_eval or training.eval_strategy != "no"
    pictures, evaluation = load_pictures(data, training.do_train, evaluating, processor)
    model = load_model(SemanticVLBertForGrounding, config, source, training.do_train)
    if training.device.type == "cpu" and (config.use_geometry_bias or config.use_labels):
        model.set_attn_implementation("eager")  # a learned bias sends SDPA down a slower path

    if not config.freeze_backbone and any(picture.image is None for picture in pictures):
        training.ddp_find_unused_parameters = True  # a batch with no photograph skips the backbone
    dtype = torch.bfloat16 if training.bf16 else torch.float32
    seen = [x for some in [pictures, *evaluation.values()] for x in some if x.image]
    if undetected := [picture for picture in seen if data.boxes != "gt" or picture.given is None]:
        if data.detections_file:
            attach_mattnet_detections(undetected, data.detections_file)
        else:
            detections = detection_cache(data.cache_path, processor, training.device, dtype)
            attach_detections(undetected, detections, processor.detector.config.id2label)
        report_missed_targets(pictures)
    screens = []
    if training.do_train and args.mix.screens:
        if not (photographs := [x for x in pictures if x.image and x.coco and x.given]):
            raise ValueError("--screens cuts its tiles from RefCOCO's photographs. Add --dataset refcoco.")
        with training.main_process_first():
            screens = make_screens(photographs, args.mix.screens, "train", data.cache_path / "screens")
    blanks = make_blanks(args.mix.blank_pictures if training.do_train else 0, data.cache_path / "blanks")
    features = None
    if config.freeze_backbone:
        features = feature_cache(data.cache_path, model.region_encoder.backbone, processor, training.device, dtype)
        features.fill(str(picture.image) for picture in seen + blanks + [screen.picture for screen in screens])
    sets = evaluation_examples(evaluation, data.boxes)
    if sets and training.metric_for_best_model in ("accuracy", "loss"):  # of the first evaluation set
        training.metric_for_best_model = f"{next(iter(sets))}_{training.metric_for_best_model}"
    mix = TrainingMix(pictures, screens, blanks, data.boxes, args.mix, processor.tokenizer) if pictures else None
    return GroundingTrainer(
        model,
        training,
        data_collator=GroundingCollator(processor, config, features, dtype),
        train_dataset=mix,
        eval_dataset=sets or None,
        processing_class=processor,
        compute_metrics=compute_metrics,
        **options,
    )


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
    if training.push_to_hub:  # now, and not after hours of training
        validate_repo_id(repo_id(training))
        if not (training.hub_token or get_token()):
            raise ValueError("--push_to_hub needs a token. Log in with `hf auth login`.")
    folder = OutputFolder(args)
    resume_point = folder.find_resume_point() if training.do_train else None
    set_seed(training.seed)
    config, processor, source = load_config_and_processor(args.model, default_checkpoint)
    build = pretraining_trainer if args.model.task == "pretraining" else _grounding_trainer
    trainer = build(args, config, processor, source, publisher=publisher, cooldown=args.model.cooldown)
    if training.do_train and folder.stage == "trained":
        trainer.load_weights(str(folder.path))
    elif training.do_train:
        folder.claim(resume_point)
        if trainer.is_world_process_zero():
            print(
                f"Starting from {resume_point or args.model.model_name_or_path or f'the {args.model.preset} preset'}."
            )
        trainer.train(resume_from_checkpoint=resume_point)
        trainer.save_model(_internal_call=True)
        record_training(args, trainer)
        folder.mark("trained")
    if training.do_eval:
        evaluate_and_record(args, trainer)
    if training.push_to_hub:
        trainer.push_to_hub()
    if training.do_train:
        folder.mark("done")
    return trainer

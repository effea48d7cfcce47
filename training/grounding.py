"""From the flags to a Trainer for grounding: pictures, their cached features and the mix."""

import random
from typing import Any

import torch

from ..backbone import Backbone
from ..configuration_semvlbert import SemanticVLBertConfig
from ..modeling_semvlbert import SemanticVLBertForGrounding
from ..processing import SemanticVLBertProcessor
from .arguments import Arguments
from .comparison import Comparison
from .data.cache import Caches
from .data.candidates import (
    attach_detections,
    attach_mattnet_detections,
    backbone_cache,
    backbone_caches,
    evaluation_examples,
    report_missed_targets,
)
from .data.collator import GroundingCollator
from .data.mix import TrainingMix
from .data.phrase_source import Material
from .data.records import Picture, Splits
from .data.replay import draw_screens
from .fine_tuning import FineTuningTrainer, adapt_processor
from .sources.loading import load_pictures
from .starting_point import load_model
from .synthetic.blanks import make_blanks
from .synthetic.pseudo_labels import attach_things
from .synthetic.screens import Screen, make_screens
from .trainer import GroundingTrainer, compute_metrics

TEACHER_PATCHES = 432


def _detect(args: Arguments, caches: Caches, pictures: list[Picture]) -> None:
    if undetected := [picture for picture in pictures if args.data.boxes != "gt" or picture.given is None]:
        if args.data.detections_file:
            attach_mattnet_detections(undetected, args.data.detections_file)
        else:
            attach_detections(undetected, caches.detections())


def _to_label(photographs: list[Picture], count: int) -> list[Picture]:
    """The same ones in every run, and a larger count only adds to them."""
    return sorted(photographs, key=lambda picture: random.Random(picture.key).random())[:count]


def _draw_screens(args: Arguments, photographs: list[Picture]) -> list[Screen]:
    if not photographs:
        raise ValueError("--screens cuts its tiles from RefCOCO's photographs. Add --dataset refcoco.")
    labelled = [picture for picture in photographs if picture.possible is not None]
    with args.training.main_process_first():
        return make_screens(labelled or photographs, args.mix.screens, "train", args.data.cache_path / "screens")


def _material(args: Arguments, caches: Caches, backbone: Backbone, pictures: list[Picture]) -> Material:
    """Label the annotated photographs' things, and draw what the synthetic phrases are about."""
    mix, processor = args.mix, caches.processor
    photographs = [picture for picture in pictures if picture.image and picture.exhaustive]
    if mix.labelled_photographs or mix.color_phrases:
        if processor.names is None or args.data.boxes == "gt" or not backbone.config.freeze_backbone:
            raise ValueError(
                "Model-labelled things and colours need the open preset's frozen towers, and --boxes both."
            )
        attach_detections(_to_label(photographs, mix.labelled_photographs), caches.detections(TEACHER_PATCHES))
        box_embeds = backbone_cache(caches, backbone, photographs, described=False).box_embeds
        assert box_embeds is not None
        attach_things(photographs, processor.names, box_embeds)
    screens = _draw_screens(args, photographs) if mix.screens else []
    return Material(
        pictures, screens, make_blanks(mix.blank_pictures, args.data.cache_path / "blanks"), mix, processor.tokenizer
    )


def _start_fine_tuning(
    args: Arguments, model: SemanticVLBertForGrounding, caches: Caches, pictures: list[Picture], evaluation: Splits
) -> Comparison:
    """Measure the starting model, and then fit its processor to the user's pictures."""
    with args.training.main_process_first():
        screens = draw_screens(pictures, args.data.cache_path)
    held_out = [picture for some in evaluation.values() for picture in some]
    comparison = Comparison(model, caches, held_out or pictures, "Validation" if held_out else "Training", screens)
    for note in adapt_processor(args, model, caches, pictures):
        if args.training.process_index == 0:
            print(note)
    return comparison


def grounding_trainer(
    args: Arguments,
    config: SemanticVLBertConfig,
    processor: SemanticVLBertProcessor,
    source: str | None,
    **options: Any,
) -> GroundingTrainer:
    data, training = args.data, args.training
    evaluating = training.do_eval or training.eval_strategy != "no"
    fine_tuning = training.do_train and args.mix.replay is not None
    validating = evaluating or (fine_tuning and bool(data.validation_file))
    pictures, evaluation = load_pictures(data, training.do_train, validating, processor)
    model = load_model(SemanticVLBertForGrounding, config, processor, source, args.model.warm_start, training.do_train)
    if training.device.type == "cpu" and (config.use_geometry_bias or config.use_labels):
        model.transformer.bert.set_attn_implementation("eager")  # a learned bias sends SDPA down a slower path
    if not config.freeze_backbone and any(picture.image is None for picture in pictures):
        training.ddp_find_unused_parameters = True  # a batch with no photograph skips the backbone

    dtype, backbone = torch.bfloat16 if training.bf16 else torch.float32, model.region_encoder.backbone
    caches = Caches(data.cache_path, processor, training.device, dtype)
    comparison = None
    if fine_tuning:
        comparison = options["comparison"] = _start_fine_tuning(args, model, caches, pictures, evaluation)
        evaluation = evaluation if evaluating else {}
    seen = [x for some in [pictures, *evaluation.values()] for x in some if x.image]
    _detect(args, caches, seen)
    report_missed_targets(pictures)
    mix = None
    if pictures:
        material = _material(args, caches, backbone, pictures)
        material.replay_screens = comparison.screens if comparison else ()
        seen += [*material.blanks, *(screen.picture for screen in [*material.screens, *material.replay_screens])]
        mix = TrainingMix(material, data.boxes)
    sets = evaluation_examples(evaluation, data.boxes)
    if sets and training.metric_for_best_model in ("accuracy", "loss"):  # of the first evaluation set
        training.metric_for_best_model = f"{next(iter(sets))}_{training.metric_for_best_model}"
    return (FineTuningTrainer if fine_tuning else GroundingTrainer)(
        model,
        training,
        data_collator=GroundingCollator(processor, config, backbone_caches(caches, backbone, seen), dtype),
        train_dataset=mix,
        eval_dataset=sets or None,
        processing_class=processor,
        compute_metrics=compute_metrics,
        **options,
    )

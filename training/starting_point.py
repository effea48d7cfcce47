"""The model and processor that a run starts from."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ..base_model import SemanticVLBertPreTrainedModel
from ..configuration_semvlbert import SemanticVLBertConfig
from ..hub.loading import load_checkpoint
from ..hub.presets import processor_from_preset
from ..processing import SemanticVLBertProcessor
from .arguments import ModelArguments


def _overrides(text: str, flag: str) -> dict[str, Any]:
    try:
        return dict(json.loads(text))
    except (ValueError, TypeError) as error:
        raise ValueError(f'--{flag} must be a JSON object such as {{"name": 1}}, got {text}.') from error


def load_config_and_processor(
    args: ModelArguments, default_checkpoint: Callable[[], str] | None
) -> tuple[SemanticVLBertConfig, SemanticVLBertProcessor, str | None]:
    """Also returns the checkpoint that holds the starting weights, or None for a new model."""
    changes = _overrides(args.config_overrides, "config_overrides")
    if args.backbone:
        changes |= {
            "backbone": Path(args.backbone).name.split(".")[0],
            "backbone_id": args.backbone,
            "backbone_revision": None,
        }
    source = args.model_name_or_path
    if source == "default" and default_checkpoint:
        source = default_checkpoint()
    if source:
        if args.backbone:
            raise ValueError(f"{source} keeps its own backbone. For a new model, use --preset with --backbone.")
        config = SemanticVLBertConfig.from_pretrained(source)
        if args.preset:  # the preset says what to add to the checkpoint's transformer and backbone
            kept = ["text_config", "vision_config", "text_model_id", "text_model_revision", "backbone", "backbone_id"]
            kept += ["backbone_revision", "caffe_strides", "image_mean", "image_std"]
            config = SemanticVLBertConfig.from_preset(args.preset, **{key: config.to_dict()[key] for key in kept})
        processor = SemanticVLBertProcessor.from_pretrained(source, trust_detector_code=args.trust_remote_code)
        config = config.with_changes(**changes)
        config.auto_map = {}  # saving fills it in for the class that is trained
    else:
        config = SemanticVLBertConfig.from_preset(str(args.preset), **changes)
        processor = processor_from_preset(str(args.preset), config, args.name_table)
        if processor.names is not None:
            config.num_classes = processor.names.num_classes
        processor.set_detector_options(trust_remote_code=args.trust_remote_code)

    processor.num_neighbors = max(processor.num_neighbors, config.num_neighbors)
    settings = {"detector_id": args.detector, "detector_revision": None} if args.detector else {}
    for key, value in (settings | _overrides(args.processor_overrides, "processor_overrides")).items():
        if key not in processor.to_dict():
            raise ValueError(f"Unknown processor setting {key!r}.")
        setattr(processor, key, value)
    return config, processor, source


def _warm_start(model: SemanticVLBertPreTrainedModel, checkpoint: str) -> None:
    """Take the checkpoint's trained weights wherever name and shape agree."""
    theirs = load_checkpoint(checkpoint)[0].state_dict()
    trained = {name: x.shape for name, x in model.named_parameters() if x.requires_grad}
    model.load_state_dict({name: x for name, x in theirs.items() if trained.get(name) == x.shape}, strict=False)


def load_model[Model: SemanticVLBertPreTrainedModel](
    model_class: type[Model],
    config: SemanticVLBertConfig,
    processor: SemanticVLBertProcessor,
    source: str | None,
    warm_start: str | None = None,
    training: bool = True,
) -> Model:
    """Parts that the checkpoint lacks, such as a new head, start at random if they are about to be trained."""
    if source is None:
        classes = processor.names.class_embeds["backbone"] if processor.names else None
        model = model_class.from_components(config, classes)
        if warm_start:
            _warm_start(model, warm_start)
        return model
    if warm_start:
        raise ValueError("--warm_start is for a new model. Use it with --preset, and without --model_name_or_path.")
    model, report = model_class.from_pretrained(
        source, config=config, dtype="float32", output_loading_info=True, ignore_mismatched_sizes=True
    )
    random = {*report["missing_keys"], *(key for key, *_ in report["mismatched_keys"])}
    trained = {name for name, parameter in model.named_parameters() if parameter.requires_grad and training}
    if stuck := random - trained:
        raise ValueError(f"{source} has no fitting weights for {min(stuck)}, which this run would leave at random.")
    return model

"""Fine-tuning a checkpoint on the user's own data, and keeping what it knew."""

import copy
import json
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ..losses import MASKED
from ..modeling_semvlbert import SemanticVLBertForGrounding
from ..open_vocabulary import Phrases
from ..processing.owlvit_detector import OwlViTDetector
from .arguments import Arguments
from .comparison import Comparison
from .data.cache import Caches
from .data.candidates import attach_detections, backbone_cache
from .data.records import GOOD_MATCH, Picture
from .detail import choose_detail
from .new_names import find_sightings, teach_names
from .trainer import GroundingTrainer

REJECTION_MARGIN = 1.0  # logits
_PER_PHRASE = (*Phrases._fields, "image_index")
_NAMES_SHOWN = 12


def adapt_processor(
    args: Arguments, model: SemanticVLBertForGrounding, caches: Caches, pictures: Sequence[Picture]
) -> list[str]:
    """Give an open-vocabulary model's processor the detail and the names that the pictures need. Says what changed."""
    processor, notes = caches.processor, []
    if processor.names is None or args.data.detections_file:
        return []
    copies = [replace(picture, detected=[]) for picture in pictures if picture.image]
    sightings = find_sightings(copies, processor) if model.config.freeze_backbone else {}
    named = list(dict.fromkeys(sighting.picture for some in sightings.values() for sighting in some))
    searched = list(dict.fromkeys([*named, *(picture for picture in copies if picture.given is None)]))
    if not searched or not isinstance(processor.detector, OwlViTDetector):
        return []
    if {"num_patches", "max_detections"}.isdisjoint(json.loads(args.model.processor_overrides)):
        notes.append(choose_detail(searched, caches))
    if named:
        attach_detections(named, caches.detections())
        box_embeds = backbone_cache(caches, model.region_encoder.backbone, named, described=True).box_embeds
        known = processor.names
        assert box_embeds is not None
        processor.names = teach_names(known, sightings, box_embeds)
        if new := processor.names.names[len(known.names) :]:
            more = f" and {len(new) - _NAMES_SHOWN} more" * (len(new) > _NAMES_SHOWN)
            notes.append(f"Learnt names from your pictures: {', '.join(map(repr, new[:_NAMES_SHOWN]))}{more}.")
    return list(filter(None, notes))


def replay_loss(logits: Tensor, remembered: Tensor) -> Tensor:
    """How far each phrase's logits (P, N) are from the starting model's, with most weight on either's best boxes.

    The user's rows raise scores in general. So a phrase that the starting model rejected aims a little lower.
    """
    both = (logits > MASKED) & (remembered > MASKED)
    rejected = remembered.amax(1, keepdim=True).sigmoid() < GOOD_MATCH
    remembered = remembered - REJECTION_MARGIN * rejected
    weights = sum(x.masked_fill(~both, MASKED).softmax(1) for x in (logits.detach(), remembered, remembered * 0))
    return (weights * both * F.smooth_l1_loss(logits, remembered, reduction="none", beta=0.5)).sum(1)


class FineTuningTrainer(GroundingTrainer):
    """A frozen copy of the starting model answers the phrases that have no label on any box."""

    def __init__(self, model: nn.Module, *args: Any, comparison: Comparison, **kwargs: Any) -> None:
        frozen = {id(parameter): parameter for parameter in model.parameters() if not parameter.requires_grad}
        self.teacher, self.comparison = copy.deepcopy(model, frozen).eval().requires_grad_(False), comparison
        super().__init__(model, *args, **kwargs)
        self.teacher.to(self.args.device)

    def compute_loss(self, model: nn.Module, inputs: Any, return_outputs: bool = False, **kwargs: Any) -> Any:  # type: ignore[override]
        loss, outputs = super().compute_loss(model, inputs, True, **kwargs)
        if (replayed := ((inputs["labels"] < 0) == outputs["box_mask"]).all(1) & outputs["box_mask"].any(1)).any():
            asked = {key: x[replayed] if key in _PER_PHRASE else x for key, x in inputs.items() if "labels" not in key}
            with torch.no_grad(), self.accelerator.autocast():
                remembered = self.teacher(**asked).logits
            loss = loss + replay_loss(outputs["logits"][replayed], remembered.float()).sum() / len(replayed)
        return (loss, outputs) if return_outputs else loss

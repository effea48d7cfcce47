"""Turns examples into a batch, with each view encoded once."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import torch
from PIL import ImageOps
from safetensors.torch import load_file
from torch import Tensor

from ...configuration_semvlbert import SemanticVLBertConfig
from ...formats.boxes import Box, box_iou
from ...losses import POSITIVE_IOU
from ...processing import LoadedImage, SemanticVLBertProcessor
from ...processing.batching import pad
from ...processing.phrases import Tokens
from ...processing.scene_boxes import SceneBoxes
from ..synthetic.lexicon import lvis_categories
from .attributes import parse_attributes
from .augmentation import flip_boxes, flip_phrase
from .cache import BackboneCache, embeds_of
from .records import Example, View


def _best_ious(boxes: np.ndarray, targets: Sequence[Box]) -> np.ndarray:
    return box_iou(boxes[:, None], targets).max(1) if targets else np.zeros(len(boxes))


def _labels(example: Example) -> np.ndarray:
    """Each candidate's best IoU with a target, or -1 where it may be a further one or no one knows."""
    boxes, phrase = example.view.candidates.boxes, example.phrase
    if phrase.replayed:
        return np.full(len(boxes), -1.0)
    ious = _best_ious(boxes, phrase.targets)
    return np.where((_best_ious(boxes, phrase.unsure) > POSITIVE_IOU) & (ious <= POSITIVE_IOU), -1, ious)


def _scene_boxes(view: View) -> SceneBoxes:
    boxes, labels = view.candidates
    boxes = flip_boxes(boxes, view.picture.size[0]) if view.flipped else boxes
    embeds = load_file(view.entry)["embeds"] if view.entry else None
    return SceneBoxes(
        boxes, labels, view.picture.size, embeds if embeds is None or view.rows is None else embeds[view.rows]
    )


@dataclass
class GroundingCollator:
    """Gives the model's arguments. With `backbone_caches`, the backbone's outputs come from there."""

    processor: SemanticVLBertProcessor
    config: SemanticVLBertConfig
    backbone_caches: dict[bool, BackboneCache] = field(default_factory=dict)  # by `SceneBoxes.described`
    dtype: torch.dtype = torch.float32

    @cached_property
    def _noun_pieces(self) -> list[int]:
        nouns = [name for names in lvis_categories().values() for name in names]
        return sorted({piece for tokens in self.processor.tokenize(nouns, "label") for piece in tokens.ids})

    def _disguise(self, tokens: Tokens, example: Example) -> Tokens:
        """Swap the pieces of the phrase's `nouns` for other nouns'. The words, and so their names, stay."""
        if not example.phrase.nouns:
            return tokens
        hidden, pieces = " ".join(example.phrase.nouns).split(), self._noun_pieces
        seed = zlib.crc32(f"{example.view.picture.key} {example.phrase.text}".encode())
        ids = [
            pieces[(seed + 7919 * place) % len(pieces)] if tokens.words[word] in hidden else piece
            for place, (piece, word) in enumerate(zip(tokens.ids, tokens.word_of, strict=True))
        ]
        return tokens._replace(ids=ids)

    def _pixels(self, views: list[View], described: list[bool]) -> dict[str, Tensor]:
        if not views:
            return {"pixel_values": torch.empty(0, 3, 1, 1), "pixel_sizes": torch.empty(0, 2, dtype=torch.long)}
        if not self.backbone_caches:
            images = [self.processor.load_image(view.picture.image) for view in views]
            mirrored = (
                LoadedImage(ImageOps.mirror(x.pixels), x.size) if v.flipped else x
                for x, v in zip(images, views, strict=True)
            )
            return self.processor.encode_pixels(list(mirrored), described)
        entries = [
            self.backbone_caches[y].features[str(x.picture.image)] for x, y in zip(views, described, strict=True)
        ]
        # Mirroring the map gives each mirrored box the cells of the original, with no second backbone pass.
        maps = [entry["map"].flip(1) if v.flipped else entry["map"] for entry, v in zip(entries, views, strict=True)]
        sizes = torch.stack([entry["pixel_size"] for entry in entries])
        return {"feature_maps": pad(maps, dtype=self.dtype), "pixel_sizes": sizes}

    def _box_embeds(self, view: View, described: bool) -> Tensor:
        cache, boxes = self.backbone_caches[described].box_embeds, view.candidates.boxes
        if cache is None or view.picture.image is None:
            return torch.zeros(len(boxes), self.config.vision_config.hidden_size + 1)
        return embeds_of(cache[view.picture.image], boxes, view.picture.size)

    def __call__(self, examples: Sequence[Example]) -> dict[str, Tensor]:
        # The model takes views without a photograph last.
        views = sorted(dict.fromkeys(example.view for example in examples), key=lambda view: view.picture.image is None)
        scenes, position = [_scene_boxes(view) for view in views], {view: index for index, view in enumerate(views)}
        described, shown = [scene.described for scene in scenes], sum(x.picture.image is not None for x in views)
        batch = self.processor.encode_boxes(scenes) | self._pixels(views[:shown], described[:shown])
        if self.backbone_caches and self.config.num_classes:
            batch["box_embeds"] = pad(list(map(self._box_embeds, views, described)), dtype=torch.float32)

        texts = [flip_phrase(phrase.text) if view.flipped else phrase.text for view, phrase in examples]
        tokens = list(map(self._disguise, self.processor.tokenize(texts), examples))
        image_index = [position[example.view] for example in examples]
        names = [{attribute.name for attribute in parse_attributes(text)} for text in texts]
        return {
            **batch,
            **self.processor.encode_tokens(tokens, [scenes[index] for index in image_index]),
            "image_index": torch.tensor(image_index),
            "labels": pad([_labels(example) for example in examples], dtype=torch.float32),
            "attribute_labels": torch.from_numpy(
                np.array([[x in own for x in self.config.attributes] for own in names])
            ),
        }

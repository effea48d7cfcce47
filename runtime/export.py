"""ONNX graphs of the pipeline's steps. Each takes one image, of any size and with any number of boxes."""

import contextlib
import copy
import logging
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import onnxscript  # noqa: F401  The exporter needs it, and this names it when it is missing.
import torch
from torch import Tensor, nn
from torch.export import Dim
from tqdm.auto import tqdm
from transformers.image_utils import OPENAI_CLIP_MEAN, OPENAI_CLIP_STD

from ..formats.files import build_once
from ..modeling_semvlbert import SemanticVLBertForGrounding
from ..processing import LoadedImage, SemanticVLBertProcessor
from ..processing.scene_boxes import SceneBoxes
from ..regions import Regions
from .export_cache import DETECTOR, ENCODER, READER, SCORER
from .int8 import HalfEmbedding, quantize_linears, quantize_tower

SAMPLE_PATCHES = 192  # fixed, so that a detector's graph does not depend on the pipeline that first asked for it
ENCODER_AXES = {
    **dict.fromkeys(
        ["boxes", "box_mask", "neighbor_index", "neighbor_offsets", "detector_embeds", "tag_features"], [1]
    ),
    "tag_ids": [1, 2],
    "pixel_values": [2, 3],
}
REGION_AXES: dict[str, list[int]] = {
    **dict.fromkeys(["embeds", "mask", "layout", "box_embeds", "detector_embeds", "shortlist"], [1]),
    "image_embeds": [],
    "pair_bias": [2, 3],
    "tag_embeds": [1, 2],
    "label_states": [1, 2],
}


class _Step(nn.Module):
    """`function` of `module`, as a module that takes and returns tuples."""

    def __init__(self, module: nn.Module, function: Any, names: list[str]) -> None:
        super().__init__()
        self.module, self.function, self.names = module, function, names

    def outputs(self, *inputs: Tensor) -> dict[str, Tensor]:
        named = self.function(self.module, **dict(zip(self.names, inputs, strict=True)))
        return {name: value for name, value in named.items() if value is not None}

    def forward(self, *inputs: Tensor) -> tuple[Tensor, ...]:
        return tuple(self.outputs(*inputs).values())


@contextlib.contextmanager
def _quietly() -> Iterator[None]:
    """The exporter logs much that a user can do nothing about."""
    level = logging.root.manager.disable
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logging.disable(level)


@torch.no_grad()
def export_graph(
    module: nn.Module, function: Any, inputs: dict[str, Tensor], axes: dict[str, list[int]], path: Path, mapped: bool
) -> None:
    """`function(module, **inputs)` gives named tensors. `axes` are those of each input whose sizes vary.

    With `mapped`, the weights go in a second file, of which ONNX Runtime keeps in memory only what it uses.
    """
    step = _Step(module, function, list(inputs)).eval()
    shapes = tuple(dict.fromkeys(axes.get(name, []), Dim.DYNAMIC) for name in inputs)
    outputs = list(step.outputs(*inputs.values()))
    with _quietly():
        program: Any = torch.onnx.export(
            step,
            tuple(inputs.values()),
            input_names=list(inputs),
            output_names=outputs,
            dynamic_shapes=(shapes,),
            verbose=False,
        )
    for node in [program.model.graph, *program.model.graph]:
        node.metadata_props.clear()  # stack traces, with local paths
    program.save(path, external_data=mapped)


def _sample(processor: SemanticVLBertProcessor) -> tuple[LoadedImage, SceneBoxes]:
    """Sizes all differ, so that the exporter ties none together."""
    image = processor.load_image(np.zeros((300, 400, 3), np.uint8))
    boxes = np.array([[10.0 * index, 20, 10 * index + 90, 200] for index in range(11)])
    return image, SceneBoxes(boxes, ["a b c d e f"] * len(boxes), image.size)


def export_detector(processor: SemanticVLBertProcessor, folder: Path, int8: bool = False, mapped: bool = False) -> None:
    def detect(model: nn.Module, pixel_values: Tensor) -> dict[str, Tensor]:
        return model(pixel_values)

    def pixel_values(image: Any) -> Tensor:
        settings = processor.detector_settings._replace(num_patches=SAMPLE_PATCHES)
        return detector.pixel_values(processor.load_image(image), settings)

    detector = copy.copy(processor.detector)  # with weights of its own, which go when the export is done
    if int8:  # but not its heads, which would add more error than all of the tower does
        tower = detector.model.vision_model
        quantize_tower(tower, OPENAI_CLIP_MEAN, OPENAI_CLIP_STD, lambda image: detector.run(pixel_values(image)))
    inputs = {"pixel_values": pixel_values(_sample(processor)[0])}
    export_graph(detector.model, detect, inputs, {"pixel_values": [2, 3]}, folder / DETECTOR, mapped)


def _encode(model: SemanticVLBertForGrounding, **inputs: Tensor) -> dict[str, Any]:
    """Without what only passes through, since an output cannot have an input's name."""
    return model.encode_regions(**inputs)._replace(detector_embeds=None, shortlist=None)._asdict()


def _read(model: SemanticVLBertForGrounding, input_ids: Tensor) -> dict[str, Tensor]:
    return {"states": model.read_text(input_ids)}


def _score(model: SemanticVLBertForGrounding, **inputs: Tensor) -> dict[str, Tensor]:
    regions = Regions(**{name: inputs.pop(name) for name in Regions._fields if name in inputs})
    return {"logits": model.score_regions(regions, **inputs)}


def _quantize(model: SemanticVLBertForGrounding, processor: SemanticVLBertProcessor) -> None:
    """Only what is large. The small trained layers stay in float32."""
    backbone, config = model.region_encoder.backbone, model.config

    def run(image: Any) -> Tensor:
        return backbone(processor.encode_pixels([processor.load_image(image)])["pixel_values"])

    quantize_tower(backbone.model, config.image_mean, config.image_std, run)
    quantize_linears(backbone.model.head.mlp)
    quantize_linears(model.get_submodule("open_vocabulary.label_reader"))
    quantize_linears(model.transformer.bert.encoder)  # a phrase's time goes in reading these weights
    model.set_input_embeddings(HalfEmbedding(model.get_input_embeddings()))


def export_model(
    model: SemanticVLBertForGrounding,
    processor: SemanticVLBertProcessor,
    folder: Path,
    int8: bool = False,
    mapped: bool = False,
) -> None:
    """It changes `model`, which is of no use afterwards."""
    model.set_attn_implementation("eager")  # SDPA exports with a slow guard against rows that are all masked
    config, (image, scene) = model.config, _sample(processor)
    inputs = processor.encode_boxes([scene]) | processor.encode_pixels([image])
    text = processor.encode_text(["a b c d e f g", "a", "b"], [scene] * 3)
    with torch.no_grad():
        regions = model.encode_regions(**inputs)._asdict()
    if config.num_roles:
        del inputs["title_ids"]
        regions["shortlist"] = inputs.pop("shortlist")[:, :7]
        inputs["detector_embeds"] = regions["detector_embeds"]
        text["phrase_states"] = torch.zeros(*text["input_ids"].shape, config.text_config.hidden_size)
    if int8:
        _quantize(model, processor)
    export_graph(model, _encode, inputs, ENCODER_AXES, folder / ENCODER, mapped)
    if config.num_roles:
        export_graph(model, _read, {"input_ids": text["input_ids"]}, {"input_ids": [0, 1]}, folder / READER, mapped)
    inputs = text | {name: regions[name].contiguous() for name in REGION_AXES if regions[name] is not None}
    axes = REGION_AXES | dict.fromkeys(text, [0, 1]) | {"word_features": [0, 1, 2]}
    export_graph(model, _score, inputs, axes, folder / SCORER, mapped)


def export_all(model: SemanticVLBertForGrounding, processor: SemanticVLBertProcessor, folder: Path) -> list[Path]:
    if folder.exists():
        raise FileExistsError(f"{folder} exists. Choose a new folder.")

    def build(partial: Path) -> None:
        for step in tqdm(
            [
                lambda: export_model(copy.deepcopy(model), processor, partial),
                lambda: export_detector(processor, partial),
            ],
            "Exporting",
        ):
            step()

    return sorted(build_once(folder, build).iterdir())

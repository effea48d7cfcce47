"""The `visual-grounding` pipeline: detect and encode once per image, then score once per phrase."""

import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from torch import Tensor
from transformers import Pipeline

from .regions import Regions

if TYPE_CHECKING:
    from .modeling_semvlbert import SemanticVLBertForGrounding

    try:  # noqa: SIM105  Outside a try, transformers would demand the package when it loads this as remote code.
        from semvlbert.processing.processing_semvlbert import SceneBoxes, SemanticVLBertProcessor
    except ImportError:
        pass

Answers = list[dict[str, Any]]
# Tokens scored at once by default: enough for efficient matrix products, with memory bounded for long sequences.
TOKENS_PER_BATCH = 1024


@dataclass(frozen=True, eq=False)
class Scene:
    """An encoded image. It answers any number of phrases, with the model that encoded it."""

    boxes: np.ndarray  # (N, 4), xyxy pixels
    labels: list[str]
    size: tuple[int, int]  # width and height
    regions: Regions | None  # None without candidates
    encoder: int  # identifies that model
    candidates: "SceneBoxes"


def _is_scene(value: Any) -> bool:
    return hasattr(value, "regions")  # not isinstance: remote code can be loaded as several modules


class VisualGroundingPipeline(Pipeline):
    """Finds the box that a phrase means. A backend overrides `run_detector`, `run_encoder` and `run_scorer`."""

    _load_processor: Any = True
    _load_tokenizer: Any = False
    _load_image_processor: Any = False
    _load_feature_extractor: Any = False
    model: "SemanticVLBertForGrounding"
    processor: "SemanticVLBertProcessor"

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if self.device.type == "cpu" and self.dtype == torch.float32 and self.processor.num_patches is None:
            # PyTorch's oneDNN would keep convolution kernels for every image size, and memory would grow with them.
            os.environ.setdefault("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "0")

    @property
    def precision(self) -> str:
        """What the backbone computes in, such as "float32", "bfloat16" or "int8"."""
        return str(self.dtype).removeprefix("torch.")

    def run_detector(self, pixel_values: Tensor) -> dict[str, Tensor]:
        detector = self.processor.detector
        return detector.run(pixel_values, self.device, self.model.dtype if detector.lower_precision else torch.float32)

    def run_encoder(self, inputs: dict[str, Tensor]) -> Regions:
        return self.model.encode_regions(**self.ensure_tensor_on_device(**inputs))

    def run_scorer(self, regions: Regions, text: dict[str, Tensor]) -> Tensor:
        return self.model.score_regions(regions, **self.ensure_tensor_on_device(**text)).cpu()

    @torch.inference_mode()
    def encode(self, image: Any, boxes: Any = None, labels: Any = None) -> Scene:
        """Do all the work that does not depend on the phrase. Without `boxes`, the detector proposes them."""
        if _is_scene(image):
            if boxes is not None or labels is not None:
                raise ValueError("A scene already has its boxes and labels. Pass them to encode.")
            if image.encoder != id(self.model):
                raise ValueError("This scene was encoded by another model. Encode the image again.")
            return image
        image = self.processor.load_image(image)
        found, regions = self.processor.candidates(image, boxes, labels, self.run_detector), None
        if len(found.boxes):
            pixels = self.processor.encode_pixels([image], [found.described])
            regions = self.run_encoder(self.processor.encode_boxes([found]) | pixels)
        return Scene(found.boxes, found.labels, image.size, regions, id(self.model), found)

    def _sanitize_parameters(self, **parameters: Any) -> tuple[dict[str, Any], dict[str, Any], dict[str, Any]]:
        return {}, {}, {key: parameters[key] for key in ("top_k", "threshold") if key in parameters}

    def preprocess(self, request: Mapping[str, Any], **_: Any) -> dict[str, Any]:  # type: ignore[override]
        text = self.processor.tokenize(request["text"])  # first, so that a bad phrase is refused quickly
        return {"scene": self.encode(request["image"], request.get("boxes"), request.get("labels")), "text": text}

    @torch.inference_mode()
    def _forward(self, inputs: dict[str, Any], batch_size: int | None = None) -> dict[str, Any]:  # type: ignore[override]
        scene, text = inputs["scene"], inputs["text"]
        logits = torch.empty(len(text), len(scene.boxes))
        waiting = sorted(range(len(text)), key=lambda row: -len(text[row].ids))  # one length needs no padding
        while waiting and scene.regions is not None:
            read = scene.regions.mask if scene.regions.shortlist is None else scene.regions.shortlist
            count = batch_size or max(1, TOKENS_PER_BATCH // (len(text[waiting[0]].ids) + 2 + read.shape[1]))
            rows, waiting = waiting[:count], waiting[count:]
            phrases = self.processor.encode_tokens([text[row] for row in rows], [scene.candidates] * len(rows))
            logits[rows] = self.run_scorer(scene.regions, phrases)
        return {"scene": scene, "logits": logits}

    def postprocess(self, outputs: dict[str, Any], top_k: int | None = 1, threshold: float = 0.0) -> list[Answers]:  # type: ignore[override]
        scene = outputs["scene"]
        return [
            [
                {
                    "score": score,
                    "label": scene.labels[index] or None,
                    "index": index,
                    "box": dict(zip(self.processor.corners, scene.boxes[index].tolist(), strict=True)),
                }
                for score, index in zip(*self.processor.rank(logits, top_k, threshold), strict=True)
            ]
            for logits in outputs["logits"]
        ]

    def _answer(self, image: Any, text: Any, boxes: Any, labels: Any, batch_size: int | None, options: Any) -> Any:
        requests = self.processor.per_image(image, boxes, labels)
        phrases, _ = self.processor.pair(len(requests), text)
        answers = []
        for index, request in enumerate(requests):
            own = phrases if len(requests) == 1 else [phrases[index]]
            inputs = self.preprocess({"text": own, **dict(zip(("image", "boxes", "labels"), request, strict=True))})
            answers += self.postprocess(self._forward(inputs, batch_size), **options)
        return answers[0] if isinstance(text, str) and not self.processor.is_image_batch(image) else answers

    def _stream(self, rows: Iterable[Any], text: Any, batch_size: int | None, options: Any) -> Iterator[Any]:
        """Answer rows one by one. Neighbouring rows with the same picture and boxes share one scene."""
        previous, scene = None, None
        for row in rows:
            row = row if isinstance(row, Mapping) and "image" in row else {"image": row}
            image, boxes, labels, key = row["image"], row.get("boxes"), row.get("labels"), None
            if isinstance(image, str) and all(x is None or isinstance(x, list) for x in (boxes, labels)):
                image = self.processor.load_image(image)  # by its pixels, since a camera rewrites one file or URL
                key = image.size, image.pixels.tobytes(), repr((boxes, labels))
            if key is None or key != previous:
                previous, scene = key, self.encode(image, boxes, labels)
            yield self._answer(scene, row.get("text", row.get("phrase", text)), None, None, batch_size, options)

    def __call__(  # type: ignore[override]
        self,
        image: Any,
        text: Any = None,
        boxes: Any = None,
        labels: Any = None,
        batch_size: int | None = None,
        num_workers: int | None = None,
        **options: Any,
    ) -> Any:
        """Ground phrases in images.

        Args:
            image: A path, URL, bytes, PIL image, array, tensor or `Scene`, or a list of them. Or rows with the keys
                `image`, `text` and optionally `boxes` and `labels`: one dict, a list, a data set or a generator.
            text: A phrase or a list of phrases.
            boxes, labels: Candidates in xyxy pixels and their free-text labels; a list of lists for several images.
            batch_size: How many of an image's phrases are scored at once. Images always run singly, unpadded.
            num_workers: Accepted as other pipelines do; it has no effect.
            top_k, threshold: Keep the best `top_k` (default 1, None for all) that score at least `threshold`.

        Returns:
            For one image and one phrase, a list of `{"score", "label", "index", "box"}`, best first. Otherwise one
            such list per pair or row, as an iterator if the rows came from a data set or generator.
        """
        if unknown := sorted(set(options) - {"top_k", "threshold"}):
            raise ValueError(f"Unknown pipeline options: {', '.join(unknown)}.")
        options = self._postprocess_params | options
        batch_size = self._batch_size if batch_size is None else batch_size
        if batch_size is not None and batch_size < 1:
            raise ValueError(f"batch_size must be at least 1, got {batch_size}.")
        first = image[0] if isinstance(image, list | tuple) and image else image
        has_rows = isinstance(first, Mapping) and "image" in first
        lazy = isinstance(image, Iterator | torch.utils.data.Dataset) or hasattr(image, "column_names")
        lazy = lazy and not hasattr(image, "read")  # an open file iterates too
        if not has_rows and not lazy:
            return self._answer(image, text, boxes, labels, batch_size, options)
        if boxes is not None or labels is not None:
            raise ValueError("With rows, a data set or a generator, put boxes and labels in each row.")
        answers = self._stream([image] if isinstance(image, Mapping) else image, text, batch_size, options)
        return answers if lazy else next(answers) if isinstance(image, Mapping) else list(answers)

    def save_pretrained(self, save_directory: Any, **kwargs: Any) -> None:
        """Save the model and the processor, which the base class leaves out."""
        self.model.save_pretrained(save_directory, **kwargs)
        self.processor.save_pretrained(save_directory)

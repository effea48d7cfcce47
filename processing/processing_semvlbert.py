"""The processor of Semantic VL-BERT."""

import os
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor
from transformers import AutoTokenizer, ProcessorMixin

from .batching import GroundingInputs, is_image_batch, pad, pad_ids, pair, per_image
from .bundled_detector import BUNDLED, bundle, find_bundled
from .candidates import check_boxes, check_labels
from .detector import Detections, Detector
from .images import LoadedImage, load_image, resize
from .offsets import neighbor_offsets
from .phrases import tokenize
from .processor_presets import PROCESSOR_PRESETS, letter_pair_tokenizer

DETR, DETR_REVISION = "facebook/detr-resnet-50", "1d5f47bd3bdd2c4bbfa585418ffe6da5028b4c0b"


class SemanticVLBertProcessor(ProcessorMixin):
    """Turns images, phrases and optional boxes into the model's inputs. Boxes are xyxy pixels as displayed.

    Args:
        tokenizer: A BERT tokenizer.
        longest_edge, shortest_edge, size_multiple: The backbone's input size.
        num_neighbors: How many neighbours of each box to find, at least the model's j.
        detector_id, detector_revision: The `AutoModelForObjectDetection` checkpoint that proposes boxes when none
            are given. The default detector is pinned to a commit.
        detector_size: The detector's longest edge, or None for its own setting.
        detector_threshold, detector_nms_iou, max_detections: Which of its boxes become candidates.
    """

    tokenizer: Any
    is_image_batch, per_image, pair = staticmethod(is_image_batch), staticmethod(per_image), staticmethod(pair)

    def __init__(
        self,
        tokenizer: Any,
        longest_edge: int = 280,
        shortest_edge: int | None = None,
        size_multiple: int = 14,
        num_neighbors: int = 5,
        detector_id: str = DETR,
        detector_revision: str | None = None,
        detector_size: int | None = 416,
        detector_threshold: float = 0.5,
        detector_nms_iou: float = 0.7,
        max_detections: int = 20,
    ) -> None:
        super().__init__(tokenizer)
        # Some tokenizer files cut and pad by default.
        tokenizer.backend_tokenizer.no_truncation()
        tokenizer.backend_tokenizer.no_padding()
        self.longest_edge, self.shortest_edge, self.size_multiple = longest_edge, shortest_edge, size_multiple
        self.num_neighbors = num_neighbors
        self.detector_id, self.detector_revision, self.detector_size = (
            str(detector_id),
            detector_revision,
            detector_size,
        )
        self.detector_threshold, self.detector_nms_iou = detector_threshold, detector_nms_iou
        self.max_detections = max_detections
        self.set_detector_options()

    @classmethod
    def from_preset(cls, name: str, tokenizer: Any = None, **settings: Any) -> "SemanticVLBertProcessor":
        """The processor of a preset. `light` and the BERT presets share one vocabulary; `tiny` downloads none."""
        if name not in PROCESSOR_PRESETS:
            raise ValueError(f"Unknown preset {name!r}. Choose from {', '.join(PROCESSOR_PRESETS)}.")
        if tokenizer is None and name == "tiny":
            tokenizer = letter_pair_tokenizer()
        elif tokenizer is None:
            tokenizer = AutoTokenizer.from_pretrained("google-bert/bert-base-uncased", trust_remote_code=False)
        return cls(tokenizer, **{**PROCESSOR_PRESETS[name], **settings})

    @classmethod
    def from_pretrained(cls, pretrained_model_name_or_path: Any, **kwargs: Any) -> "SemanticVLBertProcessor":  # type: ignore[override]
        """As usual. The detector's own code runs only with `trust_detector_code=True`."""
        # Loading us as remote code needs trust_remote_code, which must not pass on to a third party's repository.
        options: dict[str, Any] = {
            key: kwargs[key] for key in ("cache_dir", "token", "local_files_only") if key in kwargs
        }
        options["trust_remote_code"] = kwargs.pop("trust_detector_code", False)
        processor = super().from_pretrained(pretrained_model_name_or_path, **kwargs)
        if processor.detector_id == BUNDLED:
            hub = {key: kwargs[key] for key in ("revision", "cache_dir", "token", "local_files_only") if key in kwargs}
            processor.detector_id = find_bundled(pretrained_model_name_or_path, kwargs.get("subfolder", ""), **hub)
        processor.set_detector_options(**options)
        return processor

    def save_pretrained(self, save_directory: Any, push_to_hub: bool = False, **kwargs: Any) -> Any:
        """As usual. A detector in a local folder is copied in, so that the checkpoint stands alone."""
        if os.path.isdir(self.detector_id):
            bundle(self.detector_id, save_directory)
        return super().save_pretrained(save_directory, push_to_hub, **kwargs)

    def set_detector_options(self, **options: Any) -> None:
        """Arguments for the detector's `from_pretrained`, such as `token`. They are never saved."""
        self._detector_options, self._detector = options, Detector("")

    def to_dict(self) -> dict[str, Any]:
        settings = {key: value for key, value in super().to_dict().items() if not key.startswith("_")}
        return settings | {"detector_id": BUNDLED} if os.path.isdir(self.detector_id) else settings

    @property
    def detector(self) -> Detector:
        revision = self.detector_revision or (DETR_REVISION if self.detector_id == DETR else None)
        if (self._detector.source, self._detector.options.get("revision")) != (self.detector_id, revision):
            self._detector = Detector(self.detector_id, revision=revision, **self._detector_options)
        return self._detector

    def load_image(self, image: Any, name: str = "") -> LoadedImage:
        return load_image(image, max(self.longest_edge, self.detector_size or 1333), name)

    def detect(self, image: LoadedImage, run: Callable[[Tensor], tuple[Tensor, Tensor]] | None = None) -> Detections:
        """Propose boxes. `run` stands in for `Detector.run`, to use another device or runtime."""
        detector = self.detector
        logits, boxes = (run or detector.run)(detector.pixel_values(image, self.detector_size))
        return detector.select(
            logits, boxes, image.size, self.detector_threshold, self.detector_nms_iou, self.max_detections
        )

    def candidates(self, image: LoadedImage, boxes: Any, labels: Any, run: Any = None) -> tuple[np.ndarray, list[str]]:
        """The given boxes and labels, checked, or else the detector's."""
        if boxes is None:
            if labels is not None:
                raise ValueError("labels name the given boxes, and no boxes were given.")
            return self.detect(image, run)[:2]
        boxes = check_boxes(boxes, image.size)
        return boxes, check_labels(labels, len(boxes))

    def encode_pixels(self, images: Sequence[LoadedImage]) -> dict[str, Tensor]:
        """`pixel_values` (I, 3, H, W), RGB in 0..1, and the unpadded `pixel_sizes` (I, 2)."""
        multiple = self.size_multiple
        arrays = [np.array(resize(x, self.longest_edge, self.shortest_edge, multiple, multiple)) for x in images]
        return {
            "pixel_values": pad([array.transpose(2, 0, 1) for array in arrays]) / 255,
            "pixel_sizes": torch.tensor([array.shape[:2] for array in arrays]),
        }

    def encode_boxes(
        self, boxes: Sequence[np.ndarray], labels: Sequence[Sequence[str]], sizes: Sequence[tuple[int, int]]
    ) -> dict[str, Tensor]:
        """Pad each image's checked boxes, and add their labels' `tag_ids` and their neighbours."""
        texts = list({label for some in labels for label in some})
        pieces = dict(zip(texts, tokenize(self.tokenizer, texts, "label"), strict=True))
        neighbors = [neighbor_offsets(*x, self.num_neighbors) for x in zip(boxes, sizes, strict=True)]
        return {
            "boxes": pad(boxes).float(),
            "box_mask": pad([np.ones(len(some), bool) for some in boxes]),
            "image_sizes": torch.tensor([(height, width) for width, height in sizes]),
            "tag_ids": pad([pad_ids([pieces[label] for label in some]) for some in labels]),
            "neighbor_index": pad([index for index, _ in neighbors], -1),
            "neighbor_offsets": pad([offsets for _, offsets in neighbors]),
        }

    def encode_text(self, phrases: Sequence[str]) -> dict[str, Tensor]:
        """`input_ids` and `attention_mask`, (P, T)."""
        pieces = tokenize(self.tokenizer, phrases, "phrase")
        if [] in pieces:
            raise ValueError(f"The phrase {phrases[pieces.index([])]!r} is empty: it has no words.")
        start, end = self.tokenizer.cls_token_id, self.tokenizer.sep_token_id
        input_ids = pad_ids([[start, *ids, end] for ids in pieces])
        mask = pad_ids([[1] * (len(ids) + 2) for ids in pieces])
        return {"input_ids": torch.from_numpy(input_ids), "attention_mask": torch.from_numpy(mask)}

    def __call__(  # type: ignore[override]
        self, images: Any = None, text: Any = None, boxes: Any = None, labels: Any = None, return_tensors: str = "pt"
    ) -> GroundingInputs:
        """Prepare one image with many phrases, many images with one phrase, or as many of each.

        Args:
            images: A path, URL, bytes, PIL image, array or tensor, or a list of them.
            text: A phrase or a list of phrases.
            boxes: Candidates for a single image, or a list of candidates per image. Without, the detector proposes.
            labels: Free text for each given box, nested like `boxes`.
        """
        if return_tensors != "pt":
            raise ValueError(f"Only return_tensors='pt' is supported, got {return_tensors!r}.")
        requests = per_image(images, boxes, labels)
        phrases, image_index = pair(len(requests), text)
        inputs = {**self.encode_text(phrases), "image_index": torch.tensor(image_index)}
        loaded = [self.load_image(image) for image, _, _ in requests]
        found = [self.candidates(image, *request[1:]) for image, request in zip(loaded, requests, strict=True)]
        inputs |= self.encode_boxes([x[0] for x in found], [x[1] for x in found], [image.size for image in loaded])
        return GroundingInputs(inputs | self.encode_pixels(loaded))

    @staticmethod
    def rank(logits: Tensor, top_k: int | None = 1, threshold: float = 0.0) -> tuple[list[float], list[int]]:
        """Scores and indices of the best of one phrase's real candidates, from their (N,) logits."""
        if top_k is not None and (not isinstance(top_k, int | np.integer) or top_k < 1):
            raise ValueError(f"top_k must be a whole number of at least 1, or None for all, got {top_k!r}.")
        if not isinstance(threshold, int | float | np.floating) or not 0 <= threshold <= 1:
            raise ValueError(f"threshold must be between 0 and 1, got {threshold!r}.")
        best, indices = logits.detach().sort(descending=True, stable=True)
        scores = [score for score in best[:top_k].double().sigmoid().tolist() if score >= threshold]
        return scores, indices[: len(scores)].tolist()

    def post_process_grounded_object_detection(
        self,
        outputs: Any,
        input_ids: Tensor | None = None,
        threshold: float = 0.0,
        top_k: int | None = 1,
        text_labels: Sequence[str] | None = None,
    ) -> list[dict[str, Any]]:
        """One dict per phrase, best box first: `scores`, xyxy `boxes` in pixels, `indices` and `text_labels`.

        `text_labels` repeats the phrase for each box. It is decoded from `input_ids` unless given, and None
        without either.
        """
        if text_labels is None and input_ids is not None:
            text_labels = self.tokenizer.batch_decode(input_ids, skip_special_tokens=True)
        results = []
        for row, (logits, boxes, mask) in enumerate(zip(outputs.logits, outputs.boxes, outputs.box_mask, strict=True)):
            scores, indices = self.rank(logits[mask], top_k, threshold)
            results.append(
                {
                    "scores": logits.new_tensor(scores),
                    "boxes": boxes[indices],
                    "indices": logits.new_tensor(indices, dtype=torch.long),
                    "text_labels": [text_labels[row] if text_labels else None] * len(indices),
                }
            )
        return results

    @property
    def model_input_names(self) -> list[str]:
        images = ["pixel_values", "pixel_sizes", "image_sizes", "image_index"]
        return [
            "input_ids",
            "attention_mask",
            *images,
            "boxes",
            "box_mask",
            "tag_ids",
            "neighbor_index",
            "neighbor_offsets",
        ]


SemanticVLBertProcessor.register_for_auto_class()

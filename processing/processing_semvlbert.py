"""The processor of Semantic VL-BERT."""

import os
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor
from transformers import PreTrainedTokenizerBase, ProcessorMixin
from transformers.utils import cached_file

from .batching import GroundingInputs, is_image_batch, pad, pair, per_image
from .bundled_detector import BUNDLED, bundle, find_bundled
from .candidates import check_boxes, check_labels, own_labels
from .coordinates import CORNERS
from .detector import Detections, Detector, DetectorSettings
from .detectors import open_detector
from .encoding import label_ids, name_embeds, open_box_inputs, pad_ids, word_features
from .images import LoadedImage, load_image, resize
from .name_table import NAMES_FILE, NameTable
from .normalization import normalize_speech
from .offsets import neighbor_offsets
from .patches import LEAST_PATCHES, fit_to_grid, patch_grid
from .phrases import Tokens, clean_text, tokenize
from .ranking import rank
from .scene_boxes import SceneBoxes

RunDetector = Callable[[Tensor], dict[str, Tensor]]
NEIGHBORING_DETECTIONS = 16  # the surest of an open-vocabulary detector's many boxes


class SemanticVLBertProcessor(ProcessorMixin):
    """Turns images, phrases and optional boxes into the model's inputs. Boxes are xyxy pixels as displayed.

    Args:
        tokenizer: A BERT tokenizer.
        longest_edge, shortest_edge, size_multiple: The backbone's input size.
        num_neighbors: How many neighbours of each box to find, at least the model's j.
        detector_id, detector_revision: The `AutoModelForObjectDetection` checkpoint that proposes boxes when none
            are given. The presets' detectors are pinned to a commit.
        detector_size: The detector's longest edge, or None for its own setting.
        detector_threshold, detector_nms_iou, max_detections: Which of its boxes become candidates.
        num_patches: About how many patches both towers see, in place of the sizes above. More find smaller things.
        described_patch_share: The share of those that the backbone sees where every box has a title or the
            detector's embedding. It is then not all that tells the boxes apart.
        shortlist_size: How many of an open-vocabulary detector's boxes the transformer reads for a phrase.
        spoken_text: Read phrases and labels as speech, with numbers and units spelt one way.
        use_names: Give an open-vocabulary model its inputs, from the table `names`, which is saved beside this.
    """

    tokenizer: PreTrainedTokenizerBase
    corners = CORNERS
    is_image_batch, per_image, pair = staticmethod(is_image_batch), staticmethod(per_image), staticmethod(pair)
    rank = staticmethod(rank)

    def __init__(
        self,
        tokenizer: PreTrainedTokenizerBase,
        longest_edge: int = 280,
        shortest_edge: int | None = None,
        size_multiple: int = 14,
        num_neighbors: int = 5,
        detector_id: str = "facebook/detr-resnet-50",
        detector_revision: str | None = None,
        detector_size: int | None = 416,
        detector_threshold: float = 0.5,
        detector_nms_iou: float = 0.7,
        max_detections: int | None = 20,
        num_patches: int | None = None,
        shortlist_size: int | None = None,
        spoken_text: bool = False,
        use_names: bool = False,
        described_patch_share: float = 1.0,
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
        self.max_detections, self.num_patches, self.shortlist_size = max_detections, num_patches, shortlist_size
        self.spoken_text, self.use_names, self.described_patch_share = spoken_text, use_names, described_patch_share
        self.names: NameTable | None = None
        self.set_detector_options()

    @classmethod
    def from_pretrained(cls, pretrained_model_name_or_path: Any, **kwargs: Any) -> "SemanticVLBertProcessor":  # type: ignore[override]
        """As usual. The detector's own code runs only with `trust_detector_code=True`."""
        # Loading us as remote code needs trust_remote_code, which must not pass on to a third party's repository.
        hub: dict[str, Any] = {key: kwargs[key] for key in ("cache_dir", "token", "local_files_only") if key in kwargs}
        options = hub | {"trust_remote_code": kwargs.pop("trust_detector_code", False)}
        processor = super().from_pretrained(pretrained_model_name_or_path, **kwargs)
        if len(processor.tokenizer) <= len(processor.tokenizer.all_special_tokens):  # it would read only [UNK]
            raise ValueError(f"{pretrained_model_name_or_path} is not a whole checkpoint: it lacks tokenizer.json.")
        hub |= {"revision": kwargs.get("revision"), "subfolder": kwargs.get("subfolder", "")}
        if processor.detector_id == BUNDLED:
            processor.detector_id = find_bundled(pretrained_model_name_or_path, **hub)
        if processor.use_names:
            processor.names = NameTable.load(str(cached_file(pretrained_model_name_or_path, NAMES_FILE, **hub)))
        processor.set_detector_options(**options)
        return processor

    def save_pretrained(self, save_directory: Any, push_to_hub: bool = False, **kwargs: Any) -> Any:
        """As usual. A detector in a local folder is copied in, so that the checkpoint stands alone."""
        if os.path.isdir(self.detector_id):
            bundle(self.detector_id, save_directory)
        if self.names is not None:
            os.makedirs(save_directory, exist_ok=True)
            self.names.save(os.path.join(save_directory, NAMES_FILE))
        return super().save_pretrained(save_directory, push_to_hub, **kwargs)

    def set_detector_options(self, **options: Any) -> None:
        """Arguments for the detector's `from_pretrained`, such as `token`. They are never saved."""
        self._detector_options = options
        self._detectors: dict[tuple[str, str | None], Detector] = {}

    def to_dict(self) -> dict[str, Any]:
        settings = {key: value for key, value in super().to_dict().items() if key[0] != "_" and key != "names"}
        return settings | {"detector_id": BUNDLED} if os.path.isdir(self.detector_id) else settings

    @property
    def detector(self) -> Detector:
        key = self.detector_id, self.detector_revision
        if key not in self._detectors:
            self._detectors = {key: open_detector(*key, self.names, **self._detector_options)}
        return self._detectors[key]

    @property
    def detector_settings(self) -> DetectorSettings:
        return DetectorSettings._make(getattr(self, name) for name in DetectorSettings._fields)

    def load_image(self, image: Any, name: str = "") -> LoadedImage:
        patched = round(32 * (self.num_patches or 0) ** 0.5)
        return load_image(image, max(self.longest_edge, self.detector_size or 1333, patched), name)

    def detect(self, image: LoadedImage, run: RunDetector | None = None) -> Detections:
        """Propose boxes. `run` stands in for `Detector.run`, to use another device or runtime."""
        detector, settings = self.detector, self.detector_settings
        return detector.select((run or detector.run)(detector.pixel_values(image, settings)), image.size, settings)

    def candidates(self, image: LoadedImage, boxes: Any, labels: Any, run: RunDetector | None = None) -> SceneBoxes:
        """The given boxes and labels, checked, or else the detector's."""
        if boxes is None:
            if labels is not None:
                raise ValueError("labels name the given boxes, and no boxes were given.")
            found = self.detect(image, run)
            return SceneBoxes(found.boxes, found.labels, image.size, found.embeds)
        boxes, labels = check_boxes(boxes, image.size), own_labels(boxes) if labels is None else labels
        return SceneBoxes(boxes, check_labels(labels, len(boxes)), image.size)

    def backbone_patches(self, described: bool) -> int | None:
        """For an image whose boxes are or are not `SceneBoxes.described`. None if images are sized in pixels."""
        if self.num_patches is None or not described:
            return self.num_patches
        return max(LEAST_PATCHES, round(self.described_patch_share * self.num_patches))

    def _resize(self, image: LoadedImage, described: bool) -> Tensor:
        side, patches = self.size_multiple, self.backbone_patches(described)
        if patches is None:
            pixels = resize(image, self.longest_edge, self.shortest_edge, side, side)
            return torch.from_numpy(np.array(pixels)).permute(2, 0, 1)
        return fit_to_grid(image.pixels, patch_grid(image.size, patches, patches), side, "bilinear")

    def encode_pixels(self, images: Sequence[LoadedImage], described: Sequence[bool] = ()) -> dict[str, Tensor]:
        """`pixel_values` (I, 3, H, W), RGB in 0..1, and the unpadded `pixel_sizes` (I, 2).

        `described` has each image's `SceneBoxes.described`. By default none is.
        """
        pairs = zip(images, described or [False] * len(images), strict=True)
        resized = [self._resize(*pair) for pair in pairs]
        return {"pixel_values": pad(resized) / 255, "pixel_sizes": torch.tensor([x.shape[1:] for x in resized])}

    def tokenize(self, texts: Sequence[str], kind: str = "phrase") -> list[Tokens]:
        """Refuses a text past the limits, and a phrase with nothing that the model can read."""
        found = tokenize(self.tokenizer, texts, kind, normalize_speech if self.spoken_text else clean_text)
        for text, tokens in zip(texts, found, strict=True):
            if kind == "phrase" and set(tokens.ids) <= {self.tokenizer.unk_token_id}:
                raise ValueError(f"The phrase {text!r} is empty: it has no words that the model can read.")
        return found

    def encode_boxes(self, scenes: Sequence[SceneBoxes]) -> dict[str, Tensor]:
        """Pad each image's boxes, and add their labels' ids and their neighbours."""
        texts, tokenizer = list({label for scene in scenes for label in scene.titles}), self.tokenizer
        unknown, start, end = tokenizer.unk_token_id, tokenizer.cls_token_id, tokenizer.sep_token_id
        # Without unknown characters, which would all match each other.
        pieces = dict(
            zip(texts, ([i for i in x.ids if i != unknown] for x in self.tokenize(texts, "label")), strict=True)
        )
        labels = [pieces[label] for scene in scenes for label in scene.titles]
        neighbors = [
            neighbor_offsets(
                x.boxes, x.size, self.num_neighbors, None if x.detector_embeds is None else NEIGHBORING_DETECTIONS
            )
            for x in scenes
        ]
        mask = pad([np.ones(len(scene.boxes), bool) for scene in scenes])
        inputs = {
            "boxes": pad([scene.boxes for scene in scenes]).float(),
            "box_mask": mask,
            "image_sizes": torch.tensor([scene.size[::-1] for scene in scenes]),
            "tag_ids": label_ids(tokenizer, labels, mask),
            "neighbor_index": pad([index for index, _ in neighbors], -1),
            "neighbor_offsets": pad([offsets for _, offsets in neighbors]),
        }
        if self.use_names and any(labels):
            inputs["title_ids"] = label_ids(tokenizer, [ids and [start, *ids, end] for ids in labels], mask)
        return inputs | open_box_inputs(scenes, self.shortlist_size) if self.use_names else inputs

    def encode_text(self, phrases: Sequence[str], scenes: Sequence[SceneBoxes] = ()) -> dict[str, Tensor]:
        """The phrases' inputs. `scenes` has each phrase's boxes, whose labels an open-vocabulary model compares."""
        return self.encode_tokens(self.tokenize(phrases), scenes)

    def encode_tokens(self, phrases: Sequence[Tokens], scenes: Sequence[SceneBoxes] = ()) -> dict[str, Tensor]:
        start, end = self.tokenizer.cls_token_id, self.tokenizer.sep_token_id
        inputs = pad_ids(self.tokenizer, [[start, *tokens.ids, end] for tokens in phrases])
        if self.names is not None:
            length = inputs["input_ids"].shape[1]
            inputs["name_embeds"] = name_embeds(self.names, phrases, length)
            if (features := word_features(scenes, phrases, length)) is not None:
                inputs["word_features"] = features
        return inputs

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
        tokens, loaded = self.tokenize(phrases), [self.load_image(image) for image, _, _ in requests]
        scenes = [self.candidates(image, *request[1:]) for image, request in zip(loaded, requests, strict=True)]
        inputs = self.encode_tokens(tokens, [scenes[index] for index in image_index])
        inputs |= self.encode_boxes(scenes) | self.encode_pixels(loaded, [scene.described for scene in scenes])
        return GroundingInputs(inputs | {"image_index": torch.tensor(image_index)})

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
        names = "input_ids attention_mask pixel_values pixel_sizes image_sizes image_index boxes box_mask tag_ids"
        more = " name_embeds word_features detector_embeds title_ids tag_features shortlist" * self.use_names
        return f"{names} neighbor_index neighbor_offsets{more}".split()


SemanticVLBertProcessor.register_for_auto_class()

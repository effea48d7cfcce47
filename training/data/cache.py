"""A disk cache of what training never changes: detections, and the frozen backbone's maps and box embeddings.

An entry is one file, named after the image's bytes and moved into place when whole. So filling can stop at any
point, data sets share their images' entries, and memory does not grow with the cache.
"""

import copy
import json
import os
import re
import shutil
from collections.abc import Callable, Iterable
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
import safetensors.torch
import torch
from accelerate import PartialState
from safetensors import SafetensorError, safe_open
from torch import Tensor
from tqdm.auto import tqdm

from ...backbone import Backbone
from ...formats.files import digest, weights_digest, write_atomically
from ...processing import SemanticVLBertProcessor

Entry = dict[str, Tensor]
VERSION = 3  # of what entries hold. Folders of earlier versions are removed
_FOLDER = re.compile(r"(?:features|detections|boxes|things)-(?:v(\d+)-)?[0-9a-f]{32}")


def _is_whole(entry: Path) -> bool:
    try:
        with safe_open(entry, "pt"):
            return True
    except (OSError, SafetensorError):
        return False


def _remove_older(root: Path) -> None:
    for folder in root.glob("*-*"):
        if (match := _FOLDER.fullmatch(folder.name)) and int(match[1] or 0) < VERSION:
            shutil.rmtree(folder, ignore_errors=True)


class ImageCache:
    """Tensors per image file, in a folder that is particular to the `settings` that produced them."""

    def __init__(self, root: str | Path, name: str, settings: list[Any], compute: Callable[[str], Entry]) -> None:
        self.name, self.entries = name, dict[str, Path]()
        self.folder = Path(root) / f"{name}-v{VERSION}-{digest(json.dumps(settings, default=str).encode())}"
        self._compute: Callable[[str], Entry] | None = compute

    def fill(self, images: Iterable[str], detail: Callable[[str], bytes] = lambda _: b"") -> Self:
        """Compute what is missing, shared among the processes. Then let go of the network that computes it.

        `detail` gives whatever else an image's entry depends on.
        """
        assert self._compute is not None
        state = PartialState()
        _remove_older(self.folder.parent)
        for image in dict.fromkeys(images):
            self.entries[image] = self.folder / f"{digest(Path(image).read_bytes() + detail(image))}.safetensors"
        # Machines may not share a disk, so each one fills its own.
        mine = list(self.entries.items())[state.local_process_index :: int(os.environ.get("LOCAL_WORLD_SIZE", 1))]
        missing = [(image, entry) for image, entry in mine if not _is_whole(entry)]
        quiet = not (missing and state.is_local_main_process)
        for image, entry in tqdm(missing, f"Caching {self.name}", disable=quiet):
            if not _is_whole(entry):  # another run may share the cache
                write_atomically(entry, safetensors.torch.save(self._compute(image)))
        self._compute = None
        state.wait_for_everyone()
        return self

    def __getitem__(self, image: str) -> Entry:
        return safetensors.torch.load_file(self.entries[image])


class BackboneCache(NamedTuple):
    """A frozen backbone's outputs at one number of patches."""

    features: ImageCache
    box_embeds: ImageCache | None = None


def embeds_of(entry: Entry, boxes: np.ndarray, size: tuple[int, int]) -> Tensor:
    """The rows of a `Caches.box_embeds` entry for (N, 4) xyxy `boxes` in the pixels of `size`."""
    return entry["embeds"][torch.cdist(torch.from_numpy(boxes / (*size, *size)).float(), entry["boxes"], p=1).argmin(1)]


class Caches:
    """Makes the caches of one run."""

    def __init__(self, root: str | Path, processor: SemanticVLBertProcessor, device: Any, dtype: torch.dtype) -> None:
        self.root, self.processor, self.device, self.dtype = root, processor, device, dtype

    def _network(self, backbone: Backbone) -> Callable[[], Backbone]:
        return cache(lambda: copy.deepcopy(backbone).to(self.device, self.dtype).eval())

    def features(self, backbone: Backbone, described: bool = False) -> ImageCache:
        """Entries hold `map` (h, w, channels) in float16 and the `pixel_size` that it came from."""
        network, processor = self._network(backbone), self.processor

        @torch.inference_mode()
        def compute(image: str) -> Entry:
            inputs = processor.encode_pixels([processor.load_image(image)], [described])
            features = network()(inputs["pixel_values"].to(self.device))[0]
            return {"map": features.half().cpu().contiguous(), "pixel_size": inputs["pixel_sizes"][0]}

        sizes = [processor.longest_edge, processor.shortest_edge, processor.size_multiple]
        patches = processor.backbone_patches(described)
        settings = [*backbone.cache_key(), *sizes, patches, weights_digest(backbone), self.dtype]
        return ImageCache(self.root, "features", settings, compute)

    def box_embeds(self, backbone: Backbone, features: ImageCache, boxes: dict[str, np.ndarray]) -> ImageCache:
        """Filled for each image's xyxy `boxes` (N, 4) in 0..1. Entries hold those `boxes` and their `embeds`."""
        network = self._network(backbone)

        @torch.inference_mode()
        def compute(image: str) -> Entry:
            entry, own = features[image], torch.from_numpy(boxes[image]).float()
            inputs = entry["map"], entry["pixel_size"] / backbone.stride, own
            embeds = network().embed_boxes(*(x[None].to(self.device) for x in inputs))
            assert embeds is not None
            return {"boxes": own, "embeds": embeds[0].half().cpu()}

        return ImageCache(self.root, "boxes", [features.folder.name], compute).fill(boxes, lambda x: boxes[x].tobytes())

    def detections(self, num_patches: int | None = None) -> ImageCache:
        """Entries hold xyxy `boxes` (N, 4) in 0..1, their `labels` as JSON, and the detector's `embeds`, if any."""
        processor, detector = self.processor, copy.copy(self.processor.detector)  # its own weights, to cast and drop
        settings = processor.detector_settings._replace(num_patches=num_patches or processor.num_patches)
        run = partial(detector.run, device=self.device, dtype=self.dtype)

        def compute(image: str) -> Entry:
            found = detector.select(run(detector.pixel_values(processor.load_image(image), settings)), (1, 1), settings)
            labels = torch.frombuffer(bytearray(json.dumps(found.labels).encode()), dtype=torch.uint8)
            entry = {"boxes": torch.from_numpy(found.boxes).float(), "labels": labels}
            return entry if found.embeds is None else entry | {"embeds": found.embeds.half()}

        key = [*detector.cache_key(settings), weights_digest(detector.model), self.dtype]
        return ImageCache(self.root, "detections", key, compute)

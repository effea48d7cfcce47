"""Detected candidates for pictures, and the examples that evaluation scores."""

import json
import logging
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from ...backbone import Backbone
from ...formats.boxes import Candidates, xywh_to_xyxy
from ..sources.refcoco import read_json
from .cache import BackboneCache, Caches, ImageCache
from .identity import coco_key
from .records import Example, Picture, Pool, Splits, View, count_phrases, has_positive, without_labels

logger = logging.getLogger(__name__)


def attach_detections(pictures: list[Picture], cache: ImageCache) -> None:
    cache.fill(str(picture.image) for picture in pictures)
    for picture in pictures:
        entry = cache[str(picture.image)]
        boxes = entry["boxes"].double().numpy() * (*picture.size, *picture.size)
        candidates = Candidates(boxes, json.loads(entry["labels"].numpy().tobytes()))
        picture.detected.append(Pool(candidates, cache.entries[str(picture.image)] if "embeds" in entry else None))


def all_boxes(pictures: Sequence[Picture]) -> dict[str, np.ndarray]:
    """For each image file, every box that a view of it can hold, as xyxy in 0..1."""
    boxes = defaultdict(list)
    for picture in pictures:
        known = [pool.candidates.boxes for pool in picture.detected] + ([picture.given.boxes] if picture.given else [])
        targets = np.reshape([box for phrase in picture.phrases for box in phrase.targets], (-1, 4))
        boxes[str(picture.image)].append(np.concatenate([*known, targets]) / (*picture.size, *picture.size))
    return {image: np.unique(np.concatenate(parts).astype(np.float32), axis=0) for image, parts in boxes.items()}


def backbone_cache(caches: Caches, backbone: Backbone, pictures: Sequence[Picture], described: bool) -> BackboneCache:
    """Of a frozen backbone's maps, and of its box embeddings if it has any."""
    features = caches.features(backbone, described).fill(str(picture.image) for picture in pictures)
    if not backbone.config.num_classes:
        return BackboneCache(features)
    return BackboneCache(features, caches.box_embeds(backbone, features, all_boxes(pictures)))


def backbone_caches(caches: Caches, backbone: Backbone, pictures: Sequence[Picture]) -> dict[bool, BackboneCache]:
    """For boxes that are and are not `SceneBoxes.described`. Empty for a backbone that trains."""
    if not backbone.config.freeze_backbone:
        return {}
    full, patches = backbone_cache(caches, backbone, pictures, False), caches.processor.backbone_patches
    same = patches(True) == patches(False)
    return {False: full, True: full if same else backbone_cache(caches, backbone, pictures, True)}


def with_missed_targets(picture: Picture) -> Pool:
    """The detector's boxes and the targets it missed. Labels go too, or the unlabelled box would be the answer.

    An open-vocabulary detector's boxes stay as they are, since a box without its embedding would give itself away.
    """
    pool = picture.detected[0]
    boxes = pool.candidates.boxes
    for target in (target for phrase in picture.phrases for target in phrase.targets):
        if not pool.entry and not has_positive(boxes, target):
            boxes = np.concatenate([boxes, [target]])
    return pool if boxes is pool.candidates.boxes else Pool(Candidates(boxes, [""] * len(boxes)))


def usual_pool(picture: Picture) -> Pool:
    return Pool(picture.given) if picture.given else with_missed_targets(picture)


def attach_mattnet_detections(pictures: list[Picture], path: str) -> None:
    """Read MAttNet's flat list of `image_id`, `category_name` and xywh `box`."""
    found = defaultdict(list)
    try:
        for detection in read_json(path):
            found[coco_key(detection["image_id"])].append((xywh_to_xyxy(detection["box"]), detection["category_name"]))
    except (KeyError, TypeError) as error:
        raise ValueError(f"{path} must be a list of objects with image_id, box and category_name ({error}).") from error
    if absent := [picture.key for picture in pictures if picture.key not in found]:
        raise ValueError(f"{path} has no detections for {len(absent)} images, such as {absent[0]}.")
    for picture in pictures:
        boxes, labels = zip(*found[picture.key], strict=True)
        picture.detected.append(Pool(Candidates(np.array(boxes), list(labels))))


def report_missed_targets(pictures: list[Picture]) -> None:
    """No training can make up for a box that is never proposed, so say it now."""
    alone = [picture for picture in pictures if picture.given is None]
    found = [(x, y.detected[0].candidates.boxes) for y in alone for x in y.phrases if y.detected and x.target]
    missed = [phrase for phrase, boxes in found if not has_positive(boxes, phrase.target)]
    if missed:
        message = "The detector misses the box of %d of %d training phrases, such as %r. "
        message += "The trained model will find such things only among boxes that you pass, or with another --detector."
        logger.warning(message, len(missed), count_phrases(alone), missed[0].text)


def evaluation_examples(evaluation: Splits, boxes: str) -> dict[str, list[Example]]:
    """Each split with given boxes, detected ones, or both. COCO's true classes are hidden."""
    sets = {}
    for name, pictures in evaluation.items():
        kinds = ["gt", "detected"] if boxes == "both" else [boxes]
        for kind in kinds if any(picture.given for picture in pictures) else ["detected"]:
            views = []
            for picture in pictures:
                given = picture.given and (without_labels(picture.given) if picture.exhaustive else picture.given)
                pool = Pool(given) if kind == "gt" and given else picture.detected[0]
                views.append(View(picture, pool.candidates, entry=pool.entry))
            views.sort(key=lambda view: len(view.candidates.boxes))  # less padding
            sets[f"{name}_{kind}"] = [Example(view, phrase) for view in views for phrase in view.picture.phrases]
    return sets

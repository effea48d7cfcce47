"""Synthetic pictures and data sets, and ways to run the product."""

import json
import os
import pickle
import random
import subprocess
import sys
from pathlib import Path

import numpy as np
import torch
from PIL import Image, ImageDraw

import semvlbert
from semvlbert.training.arguments import parse_arguments
from semvlbert.training.run import run

ROOT = Path(__file__).parents[1]
SHARED = ROOT.parent / "shared"
COLORS = ["red", "green", "blue", "yellow", "white", "purple", "orange"]
BOXES = [[10, 10, 60, 50], [70, 20, 150, 80], [30.5, 60.25, 110, 118]]
LABELS = ["red mug", "a much longer title here", ""]


def tiny_model(**changes):
    torch.manual_seed(0)
    return semvlbert.SemanticVLBertForGrounding(semvlbert.SemanticVLBertConfig.from_preset("tiny", **changes)).eval()


def small_config(preset, **changes):
    """`vlbert` or `paper` in miniature."""
    text = {"hidden_size": 32, "num_attention_heads": 2, "num_hidden_layers": 1, "intermediate_size": 32}
    small = {
        "backbone": "resnet10t",
        "backbone_id": None,
        "text_model_id": None,
        "roi_size": 3,
        "region_norm_gain": 1.0,
    }
    return semvlbert.SemanticVLBertConfig.from_preset(
        preset, text_config={**text, "vocab_size": 1500}, **small | changes
    )


def picture(width=160, height=120, seed=0):
    """Smooth random colours, with no symmetry."""
    cells = np.random.default_rng(seed).integers(0, 256, (5, 6, 3), np.uint8)
    return Image.fromarray(cells).resize((width, height), Image.Resampling.BICUBIC)


def squares(colors):
    """Coloured squares in a row on black, and their xyxy boxes. Only the pixels say which is which."""
    image, pitch = Image.new("RGB", (168, 84)), 168 // len(colors)
    boxes = [[pitch * index + 2, 20, pitch * (index + 1) - 2, 64] for index in range(len(colors))]
    for box, color in zip(boxes, colors, strict=True):
        ImageDraw.Draw(image).rectangle(box, color)
    return image, boxes


def make_refcoco(root, name="refcoco", split_by="unc", splits=(("train", [3] * 12), ("val", [1, 2, 7, 3, 4]))):
    """The official layout. `splits` gives each picture's number of squares; a val picture has one phrase."""
    photographs = root / "images/mscoco/images/train2014"
    photographs.mkdir(parents=True, exist_ok=True)
    (root / name).mkdir()
    images, annotations, refs = [], [], []
    for split, counts in splits:
        for count in counts:
            image_id = len(images) + 1
            colors = random.Random(image_id).sample(COLORS[: max(3, count)], count)
            image, boxes = squares(colors)
            images.append(
                {"id": image_id, "file_name": f"COCO_train2014_{image_id:012d}.jpg", "width": 168, "height": 84}
            )
            image.putpixel((image_id, 0), (99, 99, 99))  # no two files alike
            image.save(photographs / images[-1]["file_name"], quality=95)
            for index, ((left, top, right, bottom), color) in enumerate(zip(boxes, colors, strict=True)):
                ids = {"image_id": image_id, "category_id": 1}
                annotations.append({"id": len(annotations), "bbox": [left, top, right - left, bottom - top], **ids})
                if split == "train" or index == 0:
                    refs.append({"ann_id": len(annotations) - 1, "split": split, "sentences": [{"sent": color}], **ids})
    instances = {"images": images, "annotations": annotations, "categories": [{"id": 1, "name": "square"}]}
    (root / name / "instances.json").write_text(json.dumps(instances))
    (root / name / f"refs({split_by}).p").write_bytes(pickle.dumps(refs, 2))
    return root


def flags(output_dir, *more, data_dir=None):
    data = ["--data_dir", data_dir, "--dataset", "refcoco"] if data_dir else []
    common = [
        "--cache_dir",
        Path(output_dir).parent / "cache",
        "--disable_tqdm=true",
        "--use_cpu=true",
        "--output_dir",
        output_dir,
    ]
    return [
        str(flag)
        for flag in [
            *common,
            *data,
            *(word for x in more for word in (x.split() if isinstance(x, str) and x[0] != "{" else [x])),
        ]
    ]


def train(output_dir, *more, data_dir=None):
    """train_hf.py's work, in this process."""
    return run(parse_arguments(flags(output_dir, *more, data_dir=data_dir)), semvlbert.default_checkpoint)


def python(*arguments, env=None, cwd=None, check=True):
    result = subprocess.run(
        [sys.executable, *map(str, arguments)],
        env=os.environ | {key: str(value) for key, value in (env or {}).items()},
        cwd=cwd,
        capture_output=True,
        text=True,
        timeout=600,
    )
    assert not check or result.returncode == 0, result.stderr[-4000:]
    return result


def scores(answers):
    """Scores in the order of the candidates."""
    return [answer["score"] for answer in sorted(answers, key=lambda answer: answer["index"])]


def same_weights(first, second, atol=0.0):
    first, second = (semvlbert.SemanticVLBertForGrounding.from_pretrained(x).state_dict() for x in (first, second))
    return all(torch.allclose(first[key], second[key], rtol=0, atol=atol) for key in first)

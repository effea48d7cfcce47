"""Annotation tools' exports, detection data sets, and the ones that we write."""

import json
import shutil
from pathlib import Path
from xml.etree import ElementTree

import globox
import numpy as np
import pandas as pd
import pytest
import yaml
from pycocotools.coco import COCO
from support import flags, picture
from torchvision.datasets import VOCDetection

from semvlbert.formats.annotations import LabelledPicture, write_annotations
from semvlbert.formats.box_files import read_box_file
from semvlbert.formats.detection_sets import ABSENT_PER_PICTURE
from semvlbert.formats.rows import read_examples, row_targets
from semvlbert.training.arguments import parse_arguments
from semvlbert.training.sources.loading import load_pictures

SIZE, CLASSES = (200, 100), ["café & <cup>", "no"]
BOXES, LABELS = [[10, 20, 60, 50], [70, 20, 150, 80], [160, 10, 190, 40]], [CLASSES[0], CLASSES[1], CLASSES[0]]
OBJECTS = {"a.jpg": list(zip(BOXES, LABELS, strict=True)), "b.png": [(BOXES[1], CLASSES[1])], "c.jpg": []}
EXPECTED = {(x, name): [box for box, label in OBJECTS[x] if label == name] for x in OBJECTS for name in CLASSES}


@pytest.fixture
def root(tmp_path):
    (tmp_path / "images").mkdir()
    for seed, name in enumerate(OBJECTS):
        picture(*SIZE, seed).save(tmp_path / "images" / name)
    return tmp_path


def examples(path, split="val"):
    rows = [row.values() for row in read_examples(path, split)]
    assert all(Path(row["image"]).is_file() for row in rows)
    return {(Path(x["image"]).name, x["phrase"]): np.round(row_targets(x, SIZE, None), 2).tolist() for x in rows}


def label_studio_regions(name):
    return [
        {"x": x1 / 2, "y": y1, "width": (x2 - x1) / 2, "height": y2 - y1, "rotation": 0, "rectanglelabels": [label]}
        for (x1, y1, x2, y2), label in OBJECTS[name]
    ]


def centred(box):
    return {"x": (box[0] + box[2]) / 2, "y": (box[1] + box[3]) / 2, "width": box[2] - box[0], "height": box[3] - box[1]}


def export(tool, root):
    """Write the data set as `tool` does, with globox where it can. Returns its path, and the box file of a.jpg."""
    score = 0.9 if tool == "yolo with scores" else None
    known = globox.AnnotationSet(
        globox.Annotation(
            name, SIZE, [globox.BoundingBox.create(label=x, coords=tuple(box), confidence=score) for box, x in objects]
        )
        for name, objects in OBJECTS.items()
    )
    original, served = {"original_width": 200, "original_height": 100}, "/data/upload/1/0a1b2c3d-{}".format
    flat = [
        {
            "image": served(x),
            "label": [y | original for y in label_studio_regions(x)],
            "annotation_id": 1,
            "lead_time": 2,
        }
        for x in OBJECTS
    ]
    path = root / "export.json"
    if tool == "coco":
        (root / "annotations").mkdir()
        known.save_coco(path := root / "annotations/instances_default.json", auto_ids=True)
    elif tool == "cvat":
        known.save_cvat(path := root / "annotations.xml")
    elif tool == "voc":
        known.save_pascal_voc(root / "Annotations")
        return root / "Annotations", root / "Annotations/a.xml"
    elif tool == "labelme":
        known.save_labelme(root / "images")
        return root / "images", root / "images/a.json"
    elif tool.startswith("yolo"):
        known.save_yolo_v5(root / "labels", label_to_id={name: number for number, name in enumerate(CLASSES)})
        (root / "classes.txt").write_bytes("\r\n".join(CLASSES).encode("utf-8-sig"))
        return root, root / "labels/a.txt"
    elif tool == "createml":
        objects = {x: [{"label": label, "coordinates": centred(box)} for box, label in OBJECTS[x]] for x in OBJECTS}
        path.write_text(json.dumps([{"image": x, "annotations": objects[x]} for x in OBJECTS]))
    elif tool == "label studio":
        results = {x: [{"value": y, **original} for y in label_studio_regions(x)] for x in OBJECTS}
        tasks = [{"data": {"image": served(x)}, "annotations": [{"result": results[x]}]} for x in OBJECTS]
        path.write_text(json.dumps([*tasks, {"data": {"image": served("unseen.jpg")}, "annotations": []}]))
    elif tool == "label studio min":
        path.write_text(json.dumps(flat))
    elif tool == "label studio csv":
        pd.DataFrame([x | {"label": json.dumps(x["label"])} for x in flat]).to_csv(path := root / "export.csv")
    else:
        rows = [[x, *box, label] for x in OBJECTS for box, label in OBJECTS[x] or [([None] * 4, None)]]
        table = pd.DataFrame(rows, columns=["filename", "xmin", "ymin", "xmax", "ymax", "class"])
        table.to_csv(path := root / "export.csv", index=False, header=tool == "csv")
    return path, path


@pytest.mark.parametrize(
    "tool",
    ["coco", "cvat", "voc", "labelme", "yolo", "yolo with scores", "createml", "csv", "csv without a header"]
    + ["label studio", "label studio min", "label studio csv"],
)
def test_every_tools_export_is_a_box_file_and_a_data_set(root, tool):
    dataset, box_file = export(tool, root)
    boxes, labels = read_box_file(box_file, str(root / "images/a.jpg"), SIZE)
    assert (boxes.round(2).tolist(), labels) == (BOXES, LABELS)
    assert examples(dataset) == EXPECTED


def test_roboflows_predictions_are_centres(tmp_path):
    found = [
        centred(box) | {"confidence": 0.9, "class": x, "class_id": 0, "detection_id": "f"}
        for box, x in OBJECTS["a.jpg"]
    ]
    for content in ({"image": {"width": 200, "height": 100}, "predictions": found}, found):
        (tmp_path / "a.json").write_text(json.dumps(content))
        boxes, labels = read_box_file(tmp_path / "a.json", "a.jpg", SIZE)
        assert (boxes.tolist(), labels) == (BOXES, LABELS)


QUARTER_TURN = {"rotation": 90, "original_width": 200, "original_height": 100}
TURNED = {"x": 30, "y": 20, "width": 15, "height": 50, **QUARTER_TURN}
ELLIPSE = {"x": 17.5, "y": 35, "radiusX": 7.5, "radiusY": 25, **QUARTER_TURN}
CVAT = '<annotations><image name="a.jpg">{}<points points="1,1"/></image></annotations>'.format


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.txt", "0 0.05 0.2 0.3 0.3 0.2 0.5"),
        ("a.json", json.dumps({"imagePath": "a.jpg", "shapes": [{"label": "a", "points": [[60, 50], [10, 20]]}]})),
        ("a.json", json.dumps([{"image": "a.jpg", "label": [TURNED]}])),
        ("a.json", json.dumps([{"image": "a.jpg", "label": [ELLIPSE]}])),
        ("a.xml", CVAT('<mask left="10" top="20" width="50" height="30"/>')),
        ("a.xml", CVAT('<polygon points="10,20;60,30;40,50"/>')),
        ("a.xml", CVAT('<box xtl="20" ytl="10" xbr="50" ybr="60" rotation="90"/>')),
        ("a.xml", CVAT('<ellipse cx="35" cy="35" rx="25" ry="15"/>')),
    ],
)
def test_other_shapes_become_the_box_around_them(tmp_path, name, content):
    (tmp_path / name).write_text(content)
    assert read_box_file(tmp_path / name, "a.jpg", SIZE).boxes.tolist() == BOXES[:1]


def test_a_turned_circle_keeps_its_box(tmp_path):
    (tmp_path / "a.xml").write_text(CVAT('<ellipse cx="35" cy="35" rx="15" ry="15" rotation="45"/>'))
    assert read_box_file(tmp_path / "a.xml", "a.jpg", SIZE).boxes.tolist() == [[20, 20, 50, 50]]


def test_a_voc_file_follows_a_picture_that_was_renamed_with_it(root):
    folder, file = export("voc", root)
    file.write_text(file.read_text().replace("a.jpg", "c.jpg"))
    assert examples(folder) == EXPECTED and read_box_file(file, "a.jpg", SIZE).labels == LABELS


@pytest.mark.parametrize("tool", ["yolo", "coco"])
def test_a_data_set_with_splits_gives_the_one_asked_for(root, tool):
    export(tool, root)
    for split, name in (("train", "a.jpg"), ("valid", "b.png")):
        home = root / "set" / split
        (home / "images").mkdir(parents=True)
        shutil.copy(root / "images" / name, home / "images")
        if tool == "yolo":
            shutil.copytree(root / "labels", home / "labels")
            settings = {"train": "../train/images", "val": "../valid/images", "names": dict(enumerate(CLASSES))}
            (root / "set/data.yaml").write_text(yaml.safe_dump(settings).replace("'no'", "no"))
        else:
            one = LabelledPicture(
                home / "images" / name, SIZE, *zip(*OBJECTS[name], strict=True), [1] * len(OBJECTS[name])
            )
            write_annotations(home / "_annotations.coco.json", "coco", [one], CLASSES)
    assert list(examples(root / "set", "train")) == [("a.jpg", name) for name in CLASSES]
    assert list(examples(root / "set", "val")) == [("b.png", "no")]


def test_absent_classes_are_few_and_never_a_crowd_or_an_unused_parent(root):
    content = {
        "images": [{"id": 1, "file_name": "a.jpg"}, {"id": 2, "file_name": "b.png"}],
        "categories": [{"id": x, "name": f"kind_{x}"} for x in range(200)],
        "annotations": [
            {"image_id": 1, "category_id": x, "bbox": [1, 2, 30, 40], "iscrowd": x == 1} for x in range(1, 9)
        ],
    }
    (root / "a.json").write_text(json.dumps(content))
    found = examples(root / "a.json")
    assert [name for image, name in found if image == "a.jpg"] == [f"kind {x}" for x in range(2, 9)]
    absent = {name for (image, name), targets in found.items() if image == "b.png" and not targets}
    assert len(absent) == ABSENT_PER_PICTURE and absent < {f"kind {x}" for x in range(1, 9)}


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "file,class,x1,y1,x2,y2\na.jpg,0,1,2,30,40", "classes .* are numbers"),
        ("a.csv", "file,x1,y1,x2,y2\na.jpg,1,2,30,40", "line 2.*no phrase, and no class"),
        ("a.csv", "file,class,box\ncam1/a.jpg,cup,1 2 30 40\ncam2/a.jpg,cup,1 2 30 40", "both lead to"),
        ("data.yaml", "train: images", "no names"),
        ("data.yaml", "train: gone\nnames: [a, b]", "names gone"),
        ("data.yaml", "train: images\nnames: [a]", "a.txt, line 2: Class 1 has no name"),
    ],
)
def test_an_unclear_data_set_names_the_cause(root, name, content, message):
    export("yolo", root)
    (root / name).write_text(content)
    with pytest.raises((ValueError, OSError), match=message):
        examples(root / name)


def labelled(root):
    for name, found in OBJECTS.items():
        yield LabelledPicture(
            root / "images" / name, SIZE, [x for x, _ in found], [x for _, x in found], [0.9] * len(found)
        )


def read_independently(path, format):
    if format == "coco":
        coco = COCO(path)
        objects = [(x["bbox"], coco.cats[x["category_id"]]["name"]) for x in coco.imgToAnns[1]]
        assert (path.parent / coco.imgs[1]["file_name"]).is_file()
        return [([x, y, x + width, y + height], name) for (x, y, width, height), name in objects]
    if format == "voc":
        content = VOCDetection.parse_voc_xml(ElementTree.parse(path / "Annotations/a.xml").getroot())["annotation"]
        return [(list(map(int, x["bndbox"].values())), x["name"]) for x in content["object"]]
    names = yaml.safe_load((path / "data.yaml").read_bytes())["names"]
    boxes = globox.Annotation.from_yolo_darknet(path / "labels/a.txt", image_size=SIZE).boxes
    return [(np.round(x.ltrb, 2).tolist(), names[int(x.label)]) for x in boxes]


@pytest.mark.parametrize("format", ["coco", "yolo", "voc"])
def test_what_we_write_loads_elsewhere_and_trains(root, processor, format):
    path = root / "far" / "away" / ("labels.json" if format == "coco" else "labels")
    write_annotations(path, format, labelled(root), CLASSES)
    assert read_independently(path, format) == OBJECTS["a.jpg"]
    pictures, _ = load_pictures(parse_arguments(flags(root / "out", "--train_file", path)).data, True, False, processor)
    found = {(Path(x.image).name, y.text): np.round(y.targets, 2).tolist() for x in pictures for y in x.phrases}
    assert found == EXPECTED
    with pytest.raises(FileExistsError):
        write_annotations(path, format, [], CLASSES)


@pytest.mark.parametrize("format", ["coco", "yolo", "voc"])
def test_pictures_with_one_name_stay_apart_and_boxes_stay_inside(tmp_path, format):
    pictures = []
    for seed, name in enumerate(["cam1/pic.jpg", "cam2/pic.jpg", "cam2/pic.png"]):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        picture(*SIZE, seed).save(tmp_path / name)
        pictures.append(LabelledPicture(tmp_path / name, SIZE, [[10 * seed, -3, 204, 50]], ["cup"], [0.5]))
    write_annotations(tmp_path / "out", format, pictures, ["cup"])
    rows = [row.values() for row in read_examples(tmp_path / "out")]
    found = {Path(row["image"]).read_bytes(): row_targets(row, SIZE, None) for row in rows}
    assert found == {x.image.read_bytes(): [[10 * seed, 0, 200, 50]] for seed, x in enumerate(pictures)}


def test_a_failed_write_leaves_nothing(root):
    with pytest.raises(OSError):
        write_annotations(
            root / "out", "yolo", [*labelled(root), LabelledPicture(root / "gone.jpg", SIZE, [], [], [])], CLASSES
        )
    assert [x.name for x in root.iterdir()] == ["images"]

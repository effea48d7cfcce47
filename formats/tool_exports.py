"""What annotation tools export, as one row per picture: `image`, the annotated size, and `boxes` with a `label` each.

Polygons, circles and turned boxes become the upright box around them. Points and lines are no objects.
"""

import cmath
import itertools
import math
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path, PureWindowsPath
from typing import Any
from urllib.parse import unquote
from xml.etree import ElementTree

from ..processing.columns import Record, canonical, parse_cell, parse_number
from ..processing.coordinates import CORNERS
from ..processing.images import has_picture_suffix
from .tables import Row, read_rows

Point = Sequence[float]


def _picture(image: object, width: object, height: object, boxes: Iterable[Record], **more: object) -> Record:
    return canonical({"image": image, "imagewidth": width, "imageheight": height, "boxes": list(boxes), **more})


def _box(numbers: Any, box_format: str, label: object) -> Record:
    return {"box": numbers, "boxformat": box_format, "label": label}


def around(points: Iterable[Point], label: object, box_format: str = "xyxy") -> Record:
    across, down = zip(*points, strict=True)
    return _box([min(across), min(down), max(across), max(down)], box_format, label)


def _turned(box: Sequence[float], pivot: Point, degrees: float) -> list[Point]:
    """The corners of an xyxy box, turned clockwise."""
    centre, turn = complex(*pivot), cmath.rect(1, math.radians(degrees))
    corners = [centre + (complex(x, y) - centre) * turn for x in box[::2] for y in box[1::2]]
    return [(round(corner.real, 6), round(corner.imag, 6)) for corner in corners]


def _ellipse(centre: Point, radii: Point, degrees: float) -> list[Point]:
    """Two corners of the upright box around a turned ellipse."""
    cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    across, down = math.hypot(radii[0] * cos, radii[1] * sin), math.hypot(radii[0] * sin, radii[1] * cos)
    return [(round(centre[0] + side * across, 6), round(centre[1] + side * down, 6)) for side in (-1, 1)]


def _by_id(items: list[Record], kind: str) -> dict[str, Record]:
    found: dict[str, Record] = {}
    for item in items:
        if found.setdefault(str(item["id"]), item) != item:
            raise ValueError(f"two {kind} have the id {item['id']}")
    return found


def _coco(content: Record) -> Iterator[Record]:
    images, categories = _by_id(content["images"], "images"), _by_id(content.get("categories", []), "categories")
    boxes: dict[str, list[Record]] = {key: [] for key in images}
    for number, annotation in enumerate(content["annotations"], 1):
        key, category = str(annotation["image_id"]), str(annotation.get("category_id"))
        if key not in images or (categories and category not in categories):
            unknown = f"category {category}" if key in images else f"image {key}"
            raise ValueError(f"annotation {number} is of the {unknown}, which the file does not list")
        box = _box(annotation["bbox"], "xywh", categories[category]["name"] if categories else None)
        boxes[key].append(box | {"crowd": annotation.get("iscrowd") in (1, "1")})
    for key, image in images.items():
        # LVIS labels some classes in each picture, and lists those that it checked and found absent.
        checked = image.get("neg_category_ids")
        absent = checked and [categories[str(index)]["name"] for index in checked]
        name = image.get("file_name") or image["coco_url"]
        yield _picture(name, image.get("width"), image.get("height"), boxes[key], absent=absent)


def _labelme(content: Record) -> Iterator[Record]:
    boxes = []
    for shape in content["shapes"]:
        points, kind = shape["points"], shape.get("shape_type") or "polygon"
        if kind == "circle":
            (x, y), radius = points[0], math.dist(*points)
            points = [(x - radius, y - radius), (x + radius, y + radius)]
        if kind not in ("point", "points", "line", "linestrip"):
            boxes.append(around(points, shape["label"]))
    yield _picture(content["imagepath"], content.get("imagewidth"), content.get("imageheight"), boxes)


def _create_ml(content: Record) -> Iterator[Record]:
    objects = content["annotations" if "annotations" in content else "annotation"]
    boxes = [_box(x["coordinates"], "cxcywh", x.get("label")) for x in objects]
    yield _picture(content["image"], None, None, boxes)


def _roboflow(content: Record) -> Iterator[Record]:
    content = content["predictions"] if isinstance(content["predictions"], dict) else content  # a workflow's output
    size = content["image"] if isinstance(content.get("image"), dict) else {}
    boxes = [
        _box([x[key] for key in ("x", "y", "width", "height")], "cxcywh", x["class"]) for x in content["predictions"]
    ]
    name = next((x["image_path"] for x in content["predictions"] if has_picture_suffix(x.get("image_path"))), None)
    yield _picture(name, size.get("width"), size.get("height"), boxes)


def _label_studio_box(region: Record) -> Record:
    """Label Studio's numbers are percentages, and it turns a box about its top left corner."""
    width, height = region["original_width"] / 100, region["original_height"] / 100
    label = next((x[0] for key, x in region.items() if key.endswith("labels") and x), None)
    if "points" in region:
        return around([(x * width, y * height) for x, y in region["points"]], label)
    x, y, degrees = region["x"] * width, region["y"] * height, region.get("rotation", 0)
    if "radiusX" in region:  # x and y are the centre, though its manual says the corner
        return around(_ellipse((x, y), (region["radiusX"] * width, region["radiusY"] * height), degrees), label)
    corners = [x, y, x + region["width"] * width, y + region["height"] * height]
    return around(_turned(corners, (x, y), degrees), label)


def _label_studio(task: Record) -> Iterator[Record]:
    if "data" in task:
        done = [x for x in task.get("annotations", []) if not x.get("was_cancelled")] or task.get("predictions")
        if not done or not isinstance(done[-1], dict):
            return  # nobody has looked at this picture, so it is not known to be empty
        parts: dict[object, Record] = {}  # a region and its label may be two results with one id
        for number, result in enumerate(done[-1]["result"]):
            parts.setdefault(result.get("id", number), {}).update(result | result.get("value", {}))
        data, regions = canonical(task["data"]), list(parts.values())
    else:  # its flat exports: JSON-MIN and CSV
        cells = {id(x): parse_cell(x, "label") for x in task.values() if "original_width" in str(x)}
        data, regions = task, [region for cell in cells.values() for region in cell]
        if not regions and "annotationid" not in task:
            return
    regions = [x for x in regions if "points" in x or "radiusX" in x or {"x", "height"} <= x.keys()]
    # It serves files under paths of its own, and puts eight hexadecimal digits before an upload's name.
    name = re.sub(r"^.*/data/(upload/\d+/([\da-f]{8}-)?|local-files/\?d=)", "", data["image"])
    width, height = (regions[0]["original_width"], regions[0]["original_height"]) if regions else (None, None)
    yield _picture(name if name == data["image"] else unquote(name), width, height, map(_label_studio_box, regions))


def _voc(root: ElementTree.Element) -> Iterator[Record]:
    boxes = [
        _box([x.findtext(f"bndbox/{corner}", "") for corner in CORNERS], "xyxy", x.findtext("name", "").strip())
        for x in root.findall("object")
    ]
    name = PureWindowsPath(root.findtext("filename", "").strip()).name
    # The file is `paired` with its picture by their stems: the name inside is often from before a renaming.
    yield _picture(name, root.findtext("size/width"), root.findtext("size/height"), boxes, paired=True)


def _cvat_points(shape: ElementTree.Element) -> list[Point]:
    def numbers(*names: str) -> list[float]:
        return [parse_number(shape.attrib[name]) for name in names]

    degrees = float(shape.get("rotation", 0))
    if shape.tag == "polygon":
        return [list(map(float, point.split(","))) for point in shape.attrib["points"].split(";")]
    if shape.tag == "ellipse":
        return _ellipse(numbers("cx", "cy"), numbers("rx", "ry"), degrees)
    if shape.tag == "mask":
        x, y, across, down = numbers("left", "top", "width", "height")
        return [(x, y), (x + across, y + down)]
    box = numbers("xtl", "ytl", "xbr", "ybr")
    return _turned(box, ((box[0] + box[2]) / 2, (box[1] + box[3]) / 2), degrees)


def _cvat(root: ElementTree.Element) -> Iterator[Record]:
    if root.find("track") is not None:
        raise ValueError("it has a video's tracks. Export it as 'CVAT for images'")
    for image in root.findall("image"):
        shapes = [x for x in image if x.tag in ("box", "polygon", "ellipse", "mask")]
        boxes = [around(_cvat_points(x), x.get("label")) for x in shapes]
        yield _picture(image.attrib["name"], image.get("width"), image.get("height"), boxes)


Reader = Callable[[Any], Iterator[Record]]


def _tool(content: Any) -> tuple[str, Reader] | None:
    """The tool that wrote an XML file or a row, known by what only it writes."""
    if isinstance(content, ElementTree.Element):
        return ("CVAT", _cvat) if content.tag == "annotations" else ("Pascal VOC", _voc)
    if not isinstance(content, dict):
        return None
    listed = "annotations" in content or isinstance(content.get("annotation"), list)
    predicted = isinstance(content.get("predictions"), list | dict)
    if isinstance(content.get("data"), dict) and (listed or predicted):
        return "Label Studio", _label_studio
    if "leadtime" in content or any("original_width" in str(x) for key, x in content.items() if "label" in key):
        return "Label Studio", _label_studio
    if "phrase" in content:  # a row of examples, with columns of its own
        return None
    if "shapes" in content:
        return "LabelMe", _labelme
    if listed:
        return ("CreateML", _create_ml) if "image" in content else ("COCO", _coco)
    return ("Roboflow", _roboflow) if predicted else None


def _xml_rows(path: Path) -> Iterator[Row]:
    try:
        root = ElementTree.parse(path).getroot()
    except ElementTree.ParseError as error:
        raise ValueError(f"{path} is not valid XML: {error}.") from None
    if root.tag not in ("annotation", "annotations"):
        raise ValueError(f"{path} is neither Pascal VOC's XML nor CVAT's.")
    return iter([Row(str(path), root)])


def _pictures(rows: Iterable[Row], name: str, read: Reader) -> Iterator[Row]:
    for row in rows:
        try:
            pictures = list(read(row.values()))
        except (KeyError, TypeError, ValueError, AttributeError, IndexError) as error:
            cause = f"it lacks {error}" if isinstance(error, KeyError) else str(error).rstrip(".")
            raise ValueError(f"{row.where} cannot be read as {name}: {cause}.") from None
        yield from (Row(f"{row.where}, {x.get('image', 'its image')}", x) for x in pictures)


def read_annotations(path: Path) -> Iterator[Row]:
    """A row per picture of a tool's export, or any other table's rows as they are."""
    rows = _xml_rows(path) if path.suffix.lower() == ".xml" else read_rows(path)
    first = list(itertools.islice(rows, 20))
    tool = next(filter(None, (_tool(row.content) for row in first)), None)
    return _pictures(itertools.chain(first, rows), *tool) if tool else itertools.chain(first, rows)

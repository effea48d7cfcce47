"""Box files and data sets as spreadsheets, Windows and annotation tools save them."""

import json
import unicodedata

import datasets
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import flags, picture, train

from semvlbert.formats.box_files import read_box_file
from semvlbert.formats.rows import read_examples, row_targets
from semvlbert.processing.candidates import own_labels
from semvlbert.training.arguments import parse_arguments
from semvlbert.training.sources.loading import load_pictures

BOXES, LABELS = [[10, 20, 60, 50.5], [70, 20, 150, 80]], ["Café, noir", "=1917"]
CSV = 'xmin,ymin,xmax,ymax,label\n10,20,60,50.5,"Café, noir"\n70,20,150,80,=1917\n'
SEMICOLONS = (
    "Tiles of the home screen;;;;\r\n\r\nLabel; X Min;Y_MIN;X Max;Y Max\r\n"
    "Café, noir;10;20;60;50,5\r\n;;;;\r\n=1917;70;20;150;80\r\n"
)
COCO = {
    "images": [{"id": 1, "file_name": "photo.jpg"}, {"id": 2, "file_name": "other.jpg"}],
    "categories": [{"id": 7, "name": LABELS[0]}, {"id": 8, "name": LABELS[1]}],
    "annotations": [
        {"image_id": 1, "category_id": 7, "bbox": [10, 20, 50, 30.5]},
        {"image_id": 2, "category_id": 7, "bbox": [1, 2, 3, 4]},
        {"image_id": 1, "category_id": 8, "bbox": [70, 20, 80, 60]},
    ],
}
OBJECTS = [{"box": box, "title": label} for box, label in zip(BOXES, LABELS, strict=True)]
TWICE = {"image_width": 400, "image_height": 200}
OTHER_FOLDER = {"image": "day2/photo.jpg", "box": [1, 2, 30, 40]}
FRAME = pd.DataFrame(BOXES, columns=["xmin", "ymin", "xmax", "ymax"]).assign(label=LABELS)


def with_other_image(column, own, other):
    return pd.concat([FRAME.assign(**{column: own}), FRAME[:1].assign(**{column: other})]).to_csv(index=False)


def read(tmp_path, name, content, box_format=None):
    (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_box_file(tmp_path / name, "pictures/photo.jpg", (200, 100), box_format)


@pytest.mark.parametrize(
    ("name", "content", "box_format"),
    [
        ("a.csv", CSV, None),
        ("a.CSV", CSV.replace("\n", "\r\n").encode("utf-8-sig"), None),
        ("a.csv", CSV.replace("\n", "\r"), None),
        ("a.csv", SEMICOLONS, None),
        ("a.csv", CSV.encode("cp1252"), None),
        ("a.csv", SEMICOLONS.encode("cp1252"), None),
        ("a.csv", FRAME.to_csv(), None),
        ("a.csv", FRAME.set_axis(range(5), axis=1).to_csv(), None),
        ("a.csv", FRAME.set_axis(range(5), axis=1).to_csv(index=False), None),
        ("a.csv", pd.DataFrame({"box": list(np.array(BOXES)), "label": LABELS}).to_csv(), None),
        ("a.json", FRAME.to_json(), None),
        ("a.csv", FRAME.rename(columns={"label": "name"}).assign(**{"class": 3}).iloc[:, ::-1].to_csv(), None),
        ("a.csv", FRAME.rename(columns={"label": "title"}).assign(category="film").iloc[:, ::-1].to_csv(), None),
        ("a.csv", FRAME.rename(columns={"label": "class_name"}).assign(label=3).to_csv(), None),
        ("a.csv", FRAME.assign(thumbnail=["a.jpg", "b.jpg"]).to_csv(), None),
        *[("a.csv", with_other_image(x, "photo.jpg", "b.jpg"), None) for x in ("image_name", "Bild", "name")],
        *[("a.csv", with_other_image(x, "photo", "b"), None) for x in ("image_id", "ImageID")],
        ("a.csv", with_other_image("file", "C:\\pictures\\PHOTO.JPG", "C:\\old\\photo.jpg"), None),
        ("a.txt", SEMICOLONS.replace(";", "\t").encode("utf-16"), None),
        ("a.csv", "sep=,\n" + CSV, None),
        ("a.csv", CSV.split("\n", 1)[1], None),
        ("a.csv", 'x,y,w,h,name\n10,20,50,30.5,"Café, noir"\n70,20,80,60,=1917', None),
        ("a.csv", 'x1,y1,x2,y2,class\n.05,.2,.3,.505,"Café, noir"\n.35,.2,.75,.8,=1917', "normalized_xyxy"),
        ("a.json", json.dumps({"boxes": BOXES, "labels": LABELS}).encode("utf-8-sig"), None),
        ("a.json", json.dumps(OBJECTS, indent=2).encode("utf-16"), None),
        ("a.jsonl", "\r\n\r\n".join(map(json.dumps, OBJECTS)), None),
        ("a.json", json.dumps(COCO), None),
        ("a.csv", CSV.replace("label", "text"), None),
        ("a.json", json.dumps({"boxes": [[2 * x for x in box] for box in BOXES], "labels": LABELS, **TWICE}), None),
        ("a.json", json.dumps([*(x | {"image": "pictures/photo.jpg"} for x in OBJECTS), OTHER_FOLDER]), None),
    ],
)
def test_box_files_give_the_clean_result(tmp_path, name, content, box_format):
    boxes, labels = read(tmp_path, name, content, box_format)
    assert (boxes.tolist(), labels) == (BOXES, LABELS)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "x,y,width,height,confidence,class\n35,35,50,30,0.9,cup", "line 2.*centre in Roboflow"),
        ("a.csv", "frame,x1,y1,x2,y2\n1,1,2,30,40\n2,1,2,30,40", "more than one frame"),
        ("a.csv", "image,x1,y1,x2,y2\nphoto.jpg,1,2,30,40\n,1,2,3,4\nb.jpg,1,2,3,4", "line 3.*names no image"),
        ("a.csv", "image_id,x1,y1,x2,y2\n1,1,2,30,40\n2,1,2,30,40", "none for pictures/photo.jpg"),
        ("a.json", json.dumps(COCO | {"images": COCO["images"][1:]}), "annotation 1 is of the image 1"),
        ("a.json", json.dumps(COCO | {"images": [x | {"id": 1} for x in COCO["images"]]}), "two images have the id 1"),
        ("a.json", json.dumps(COCO | {"categories": COCO["categories"][:1]}), "category 8"),
        ("a.xml", "<annotation><object>", "not valid XML"),
        ("a.xml", "<svg/>", "neither Pascal VOC"),
        ("a.csv", CSV.replace("50.5", '"1,234"'), "line 2.*thousands"),
        ("a.csv", SEMICOLONS.replace(";150;", ";1.150;"), "line 6.*thousands"),
        ("a.csv", CSV.replace("50.5", "tall"), "line 2.*not a number"),
        ("a.csv", CSV.replace("50.5", ""), "line 2.*no whole box"),
        ("a.csv", CSV.replace('"', ""), "line 2.*6 cells for 5 columns"),
        ("a.csv", CSV.replace('noir"', "noir"), "quote left open"),
        ("a.csv", "", "empty"),
        ("a.csv", "width,height,xmin,ymin,xmax,ymax\n200,100,60,20,,80", "line 2.*no whole box"),
        ("a.json", json.dumps([OTHER_FOLDER, OTHER_FOLDER | {"image": "day1/photo.jpg"}]), "either could be"),
        ("a.json", '[{"bbox": [1, 2, 30, 40]}]', "bbox is xywh in COCO"),
        ("a.json", "[[0.1, 0.2, 0.3, 0.4]]", "fractions"),
        ("a.json", "[[1, 2, 30, 40]", "not valid JSON"),
        ("a.json", '{"image": "other.jpg", "boxes": [[1, 2, 30, 40]]}', "none for pictures/photo.jpg"),
        ("a.xlsx", b"PK", "not a spreadsheet"),
    ],
)
def test_unclear_box_files_name_the_cause(tmp_path, name, content, message):
    with pytest.raises(ValueError, match=f"(?s){name}.*{message}"):
        read(tmp_path, name, content)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.json", json.dumps(COCO | {"annotations": COCO["annotations"][1:2]})),
        ("a.json", "[]"),
        ("a.csv", "xmin,ymin,xmax,ymax"),
        ("a.csv", "image,xmin,ymin,xmax,ymax\nphoto.jpg,,,,\nother.jpg,1,2,30,40"),
        ("photo.txt", ""),
        ("photo.xml", "<annotation><filename>photo.jpg</filename></annotation>"),
    ],
)
def test_an_image_without_boxes_has_an_empty_list(tmp_path, name, content):
    boxes, labels = read(tmp_path, name, content)
    assert boxes.shape == (0, 4) and labels == []


def test_a_cameras_empty_picture_does_not_get_another_cameras_boxes(tmp_path):
    images = [{"id": 1, "file_name": "cam1/pic.jpg"}, {"id": 2, "file_name": "cam2/pic.jpg"}]
    (path := tmp_path / "a.json").write_text(
        json.dumps(COCO | {"images": images, "annotations": COCO["annotations"][:1]})
    )
    assert [len(read_box_file(path, f"day/{x}/pic.jpg", (200, 100)).boxes) for x in ("cam1", "cam2")] == [1, 0]
    with pytest.raises(ValueError, match="either could be"):
        read_box_file(path, "cam3/pic.jpg", (200, 100))


def test_cocos_results_are_matched_by_number(tmp_path):
    results = [{"image_id": x, "category_id": 1, "bbox": [x, 2, 30, 40], "score": 0.9} for x in (13, 139)]
    (tmp_path / "a.json").write_text(json.dumps(results))
    for image in ("000000000139.jpg", "COCO_val2014_000000000139.jpg"):
        assert read_box_file(tmp_path / "a.json", image, (200, 100)).boxes.tolist() == [[139, 2, 169, 42]]


def test_a_missing_label_is_no_word(tmp_path):
    frame = FRAME.assign(label=[np.nan, "cup"])
    files = {
        "a.json": json.dumps({"boxes": BOXES, "labels": [np.nan, "cup"]}),
        "b.json": json.dumps(frame.to_dict("records")),
        "a.csv": frame.to_csv(na_rep="nan"),
    }
    assert [read(tmp_path, *file).labels for file in files.items()] == [["", "cup"]] * 3


def test_a_workbook_is_read_from_the_sheet_that_has_the_boxes(tmp_path):
    with pd.ExcelWriter(tmp_path / "a.xlsx") as book:
        pd.DataFrame({"Notes": ["Tiles of the home screen"]}).to_excel(book, sheet_name="About")
        FRAME.assign(label=["Café, noir", 1917]).to_excel(book, sheet_name="Tiles", startrow=2, startcol=1)
    boxes, labels = read_box_file(tmp_path / "a.xlsx", "photo.jpg", (200, 100))
    assert (boxes.tolist(), labels) == (BOXES, ["Café, noir", "1917"])


@settings(derandomize=True, max_examples=60, deadline=None, database=None)
@given(st.text(st.characters(categories=["L", "N", "P", "S"]), min_size=1))
def test_any_label_in_utf8_comes_back_as_written(tmp_path_factory, label):
    frame = FRAME.assign(label=f"a {label}")
    assert read(tmp_path_factory.mktemp("text"), "a.csv", frame.to_csv()).labels == [f"a {label}"] * 2


def test_a_data_frame_serves_as_boxes(pipe):
    image, sized = picture(200, 100), pd.DataFrame([[10, 20, 50, 30.5], [70, 20, 80, 60]], columns=list("XYWH"))
    for frame in (FRAME, sized, pd.DataFrame(BOXES)):
        assert pipe.encode(image, frame).boxes.tolist() == BOXES
    assert own_labels(FRAME) == LABELS
    assert pipe.encode(image, FRAME, pd.Series(["cup", np.nan])).labels == ["cup", ""]
    assert len(pipe([image, image], "a", boxes=[FRAME, sized])) == 2
    with pytest.raises(ValueError, match="boxes are of 2 images"):
        pipe.encode(image, FRAME.assign(image=["a.jpg", "b.jpg"]))


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("a.jsonl", '{"phrase": "a", "box": null}', []),
        ("a.jsonl", '{"phrase": "a", "targets": [], "kind": "absent"}', []),
        ("a.jsonl", json.dumps({"phrase": "a", "box": None, "targets": BOXES}), BOXES),
        ("a.jsonl", json.dumps({"phrase": "a", "box": BOXES[0], "targets": None}), BOXES[:1]),
        ("a.jsonl", json.dumps({"phrase": "a", "targets": [[5, 5, 5, 9], *BOXES]}), BOXES),
        ("a.csv", "phrase,box\na,None", []),
        ("a.csv", f'phrase,targets\na,"{BOXES}"', BOXES),
        ("a.csv", "phrase,box\na,", "no box"),
        ("a.jsonl", '{"phrase": "a"}', "no box"),
        ("a.jsonl", '{"phrase": "a", "box": NaN}', "no box"),
        ("a.csv", "phrase,xmin,ymin,xmax,ymax,targets\na,1,2,,,[]", "no whole box"),
        ("a.jsonl", json.dumps({"phrase": "a", "targets": BOXES[0]}), "four numbers"),
        ("a.jsonl", json.dumps({"phrase": "a", "box": BOXES[0], "targets": BOXES}), "both"),
    ],
)
def test_a_row_has_one_target_several_or_says_that_it_has_none(tmp_path, name, content, expected):
    (tmp_path / name).write_text(content)
    (row,) = read_examples(tmp_path / name)
    if isinstance(expected, list):
        assert row_targets(row.values(), (200, 100), None) == expected
    else:
        pytest.raises(ValueError, row_targets, row.values(), (200, 100), None).match(expected)


ROWS = [
    {"image": "pictures/a.png", "phrase": "the café", "box": BOXES[0], "boxes": BOXES, "labels": LABELS},
    {"image": "pictures/a.png", "phrase": "1917", "box": BOXES[1], "boxes": BOXES, "labels": LABELS},
]


def examples(tmp_path, checkpoint, *source):
    trainer = train(tmp_path / "out", "--do_eval --model_name_or_path", checkpoint, *source)
    ((name, found),) = trainer.eval_dataset.items()
    return [
        (x.phrase.text, list(x.phrase.target), x.view.candidates.boxes.tolist(), x.view.candidates.labels)
        for x in found
    ]


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "pictures").mkdir()
    picture(200, 100).save(tmp_path / "pictures" / "a.png")
    return tmp_path


def test_every_kind_of_data_file_gives_the_same_examples(folder, checkpoint):
    expected = [(row["phrase"], row["box"], BOXES, LABELS) for row in ROWS]
    table = datasets.Dataset.from_list(ROWS)
    (folder / "a.jsonl").write_text("\n".join(map(json.dumps, ROWS)))
    table.to_parquet(folder / "a.parquet")
    lines = [
        "Image;Phrase;X;Y;Width;Height;Boxes;Labels",
        f"pictures\\a.png;the café;10;20;50;30,5;{BOXES};{LABELS}",
        ";;;",
        f"pictures\\a.png;1917;70;20;80;60;{BOXES};{LABELS}",
    ]
    (folder / "a.csv").write_bytes("\r\n".join(lines).encode("utf-8-sig"))
    for name in ("a.jsonl", "a.parquet", "a.csv"):
        assert examples(folder, checkpoint, "--validation_file", folder / name) == expected

    embedded = [row | {"image": {"bytes": (folder / row["image"]).read_bytes(), "path": None}} for row in ROWS]
    (folder / "repo").mkdir()
    datasets.Dataset.from_list(embedded).cast_column("image", datasets.Image()).to_parquet(
        folder / "repo" / "validation.parquet"
    )
    assert examples(folder, checkpoint, "--dataset", folder / "repo") == expected


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"box": [60, 50, 10, 20]}, "line 2: Box 0.*inverted"),
        ({"phrase": " "}, "line 2: The phrase.*empty"),
        ({"phrase": "a " * 200}, "line 2: .*over the limit"),
        ({"labels": ["one"]}, "line 2: Got 1 labels for 2 boxes"),
        ({"image": "a.jsonl"}, "line 2: .*not an image"),
        ({"image": "gone.png"}, "1 of 2 images are missing.*--missing_images"),
        ({"image_width": 200, "image_height": 200}, "aspect ratio changed"),
    ],
)
def test_a_bad_row_is_named(folder, checkpoint, change, message):
    (folder / "a.jsonl").write_text("\n".join(map(json.dumps, [ROWS[0], ROWS[1] | change])))
    with pytest.raises((ValueError, OSError), match=message):
        examples(folder, checkpoint, "--validation_file", folder / "a.jsonl")


def load(folder, processor, rows, flag):
    (folder / "a.jsonl").write_text("\n".join(map(json.dumps, rows)))
    data, training = parse_arguments(flags(folder / "out", flag, folder / "a.jsonl")).data, flag == "--train_file"
    pictures, evaluation = load_pictures(data, training, not training, processor)
    return pictures or evaluation["validation"]


def test_a_target_that_is_none_of_the_candidates_joins_them_in_training_only(folder, processor):
    rows = [ROWS[0] | {"box": [160, 5, 190, 40]}]
    assert load(folder, processor, rows, "--train_file")[0].given.boxes.tolist() == [*BOXES, [160, 5, 190, 40]]
    assert load(folder, processor, rows, "--validation_file")[0].given.boxes.tolist() == BOXES


def test_boxes_without_area_are_skipped_and_counted(folder, processor, caplog):
    line = [5, 5, 5, 40]
    rows = [
        ROWS[0] | {"box": line},
        ROWS[1] | {"box": None, "targets": [line, *BOXES], "boxes": [line, *BOXES], "labels": ["gone", *LABELS]},
        ROWS[0] | {"box": None},
    ]
    (found,) = load(folder, processor, rows, "--train_file")
    assert [(x.text, x.targets) for x in found.phrases] == [("1917", tuple(map(tuple, BOXES))), ("the café", ())]
    assert found.given.labels == LABELS and "Skipped 3 boxes" in caplog.text


@pytest.mark.parametrize(("on_disk", "written"), [("NFD", "NFC"), ("NFC", "NFD")])
def test_accented_names_match_however_they_are_composed(folder, processor, on_disk, written):
    on_disk, written = (unicodedata.normalize(form, "été/café.png") for form in (on_disk, written))
    (folder / on_disk).parent.mkdir()
    picture(200, 100).save(folder / on_disk)
    assert load(folder, processor, [ROWS[0] | {"image": written}], "--train_file")[0].size == (200, 100)
    assert read_box_file(folder / "a.jsonl", str(folder / on_disk), (200, 100)).labels == LABELS


def test_rows_without_candidates_use_the_detector_and_learn_what_it_misses(folder, checkpoint, caplog):
    (folder / "a.jsonl").write_text(
        "\n".join(json.dumps({key: row[key] for key in ("image", "phrase", "box")}) for row in ROWS)
    )
    trainer = train(
        folder / "out",
        "--do_train --max_steps 1 --replay 0 --model_name_or_path",
        checkpoint,
        "--train_file",
        folder / "a.jsonl",
    )
    batch = next(iter(trainer.get_train_dataloader()))
    assert batch["boxes"].shape[1] > 2 and (batch["labels"].amax(1) > 0.5).all()
    assert "misses the box of 1 of 2 training phrases" in caplog.text


def test_images_of_a_data_sets_test_split_leave_training(folder, checkpoint, caplog):
    picture(200, 100, seed=1).save(folder / "pictures" / "b.png")
    rows = [ROWS[0] | {"image": str(folder / "pictures" / name)} for name in ("a.png", "b.png")]
    (folder / "repo").mkdir()
    for split, some in (("train", rows), ("test", rows[:1])):
        datasets.Dataset.from_list(some).to_parquet(folder / "repo" / f"{split}.parquet")
    trainer = train(
        folder / "out",
        "--do_train --max_steps 1 --replay 0 --model_name_or_path",
        checkpoint,
        "--dataset",
        folder / "repo",
    )
    assert len(trainer.train_dataset) == 1 and "Dropped 1 training images" in caplog.text


@pytest.mark.parametrize(
    ("label", "code_page"),
    [("Чай", "cp1251"), ("Καφές", "cp1253"), ("绿茶", "gbk"), ("お茶", "cp932"), ("写真", "cp932"), ("녹차", "cp949")],
)
def test_another_scripts_code_page_is_refused_and_its_utf8_is_read(tmp_path, label, code_page):
    path, text = tmp_path / "a.csv", CSV.replace("Café, noir", label)
    path.write_bytes(text.encode(code_page))
    with pytest.raises(ValueError, match="code page.*Save it as UTF-8"):
        read_box_file(path, "photo.jpg", (200, 100))
    for encoding in ("utf-8", "utf-16"):
        path.write_bytes(text.encode(encoding))
        assert read_box_file(path, "photo.jpg", (200, 100)).labels[0] == label


@pytest.mark.parametrize("label", ["Größe", "Bistro €€€", "«\xa0Été\xa0» à 10\xa0€", "Tea – “Rosé”", "Conceição"])
def test_western_text_in_its_code_page_is_read(tmp_path, label):
    (tmp_path / "a.csv").write_bytes(CSV.replace("Café, noir", label).encode("cp1252"))
    assert read_box_file(tmp_path / "a.csv", "photo.jpg", (200, 100)).labels[0] == label

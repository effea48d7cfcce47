import json
import os
import shutil

import pytest
from PIL import Image
from support import BOXES, LABELS, picture, python

from semvlbert import VisualGroundingPipeline
from semvlbert.apps import commands
from semvlbert.formats import box_files
from semvlbert_cli import BOX_FORMATS, main


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    picture().save("photo.png")
    (tmp_path / "boxes.json").write_text(json.dumps({"boxes": BOXES, "labels": LABELS}))
    return tmp_path


def test_help_needs_no_heavy_import():
    code = "import sys, semvlbert_cli; semvlbert_cli.build_parser().print_help(); assert 'torch' not in sys.modules"
    assert "ground" in python("-c", code).stdout and box_files.BOX_FORMATS == BOX_FORMATS


def test_json_is_alone_on_standard_output(checkpoint, pipe):
    options = [
        "--boxes",
        "boxes.json",
        "--model",
        checkpoint,
        "--top-k",
        2,
        "--json",
        "--explain",
        "--out",
        "answer.png",
    ]
    result = python("-m", "semvlbert_cli", "ground", "photo.png", "big red mug, left", "a", *options)
    assert json.loads(result.stdout) == pipe(
        "photo.png", ["big red mug, left", "a"], boxes=BOXES, labels=LABELS, top_k=2
    )
    assert "leaked" not in result.stderr
    assert (
        "color:red, size:big, relative_location:left" in result.stderr
        and Image.open("answer.png").width > 640 + 3 * 100
    )


def test_the_picture_shows_the_box_and_a_second_models(checkpoint, folder):
    (folder / "one.csv").write_text("x,y,w,h\n40,30,80,60")
    common = ["ground", "photo.png", "$x^2$ <b>", "--boxes", "one.csv", "--model", checkpoint]
    assert main([*common, "--compare", checkpoint, "--out", "both.png"]) == 0
    assert [Image.open("both.png").getpixel((x, 300)) for x in (161, 166)] == [(20, 99, 255), (230, 25, 75)]


def test_a_terminal_gets_no_control_characters(checkpoint, folder, capsys):
    (folder / "boxes.json").write_text(json.dumps([{"box": BOXES[0], "label": "\x1b[2Jmug"}]))
    assert main(["ground", "photo.png", "mug", "--boxes", "boxes.json", "--model", checkpoint]) == 0
    assert '[10, 10, 60, 50]  "\\x1b[2Jmug"' in capsys.readouterr().out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["ground", "nowhere.jpg", "a"], "No image file at 'nowhere.jpg'"),
        (["ground", "boxes.json", "a"], "not an image"),
        (["ground", "photo.png", " "], "empty"),
        (["ground", "photo.png", "a", "--boxes", "nowhere.csv"], "No file at"),
        (["ground", "photo.png", "a", "--out", "photo.png"], "overwrite an input"),
        (["ground", "photo.png", "a", "--out", "answer"], "suffix"),
        (["ground", "photo.png", "a", "--model", "."], "No checkpoint"),
        (["batch", "boxes.json", "--out", "boxes.json"], "overwrite an input"),
        (["batch", "boxes.json", "--out", "photo.png"], "exists"),
        (["demo", "--out", "photo.png"], "exists"),
        (["evaluate", "boxes.json", "--report", "photo.png"], "exists"),
        (["evaluate", "boxes.json", "--report", "a", "--out", "./a"], "the same file"),
        (["export", "."], "exists"),
    ],
)
def test_mistakes_get_one_line_and_a_failing_exit(checkpoint, capsys, arguments, message):
    assert main([arguments[0], "--model", checkpoint, *arguments[1:]]) == 1
    output = capsys.readouterr()
    assert message in output.err.splitlines()[-1] and not output.out


def test_a_file_of_requests_goes_past_bad_rows(checkpoint, pipe, folder, capsys):
    good = {"image": "photo.png", "phrase": "the mug", "boxes": BOXES}
    rows = [
        good,
        good | {"image": "gone.png"},
        "{",
        good | {"boxes": [[9, 9, 1, 1]]},
        {"Image": "photo.png", "Text": "a"},
    ]
    (folder / "requests.jsonl").write_text("\n".join(row if isinstance(row, str) else json.dumps(row) for row in rows))
    assert main(["batch", "requests.jsonl", "--model", checkpoint, "--out", "results.jsonl"]) == 1
    results = [json.loads(line) for line in (folder / "results.jsonl").read_text().splitlines()]
    assert ["error" in result for result in results] == [False, True, True, True, False]
    assert [results[0]["answers"], results[4]["answers"]] == [
        pipe("photo.png", "the mug", boxes=BOXES),
        pipe("photo.png", "a"),
    ]
    errors = capsys.readouterr().err
    assert "line 3: The line is not valid JSON" in errors and "3 of 5 rows failed" in errors


@pytest.fixture
def ground(checkpoint):
    return lambda image, *flags: main(["ground", image, "mug", "--boxes", "boxes.json", "--model", checkpoint, *flags])


@pytest.mark.parametrize("name", ["answer.png", "answer.JPG"])
def test_an_output_replaces_our_own_until_it_is_edited(ground, folder, name):
    assert ground("photo.png", "--out", name) == 0
    first = (folder / name).read_bytes()
    assert ground("photo.png", "--out", f"../{folder.name}/{name}", "--top-k", "3") == 0
    assert (folder / name).read_bytes() != first
    Image.open(name).rotate(90).save(name)
    edited = (folder / name).read_bytes()
    assert ground("photo.png", "--out", name) == 1 and (folder / name).read_bytes() == edited
    assert sorted(os.listdir()) == sorted([name, "boxes.json", "photo.png"])


def test_an_output_spares_a_strangers_picture(ground, folder):
    shutil.copy("photo.png", "holiday.png")
    os.symlink("holiday.png", "link.png")
    assert [ground("photo.png", "--out", name) for name in ("holiday.png", "link.png")] == [1, 1]
    assert (folder / "holiday.png").read_bytes() == (folder / "photo.png").read_bytes()


@pytest.mark.parametrize("spelling", ["~/ours.png", "./ours.png", "soft.png", "hard.png"])
def test_an_output_spares_an_input_even_if_we_wrote_it(ground, folder, monkeypatch, capsys, spelling):
    monkeypatch.setenv("HOME", str(folder))
    assert ground("photo.png", "--out", "ours.png") == 0
    os.symlink("ours.png", "soft.png")
    os.link("ours.png", "hard.png")
    assert [ground(spelling, "--out", "ours.png"), ground("ours.png", "--out", spelling)] == [1, 1]
    assert capsys.readouterr().err.count("overwrite an input") == 2


def test_a_threshold_gives_every_box_that_reaches_it(ground, checkpoint, pipe, folder, capsys):
    ranked = pipe("photo.png", "mug", boxes=BOXES, labels=LABELS, top_k=None)
    cut = str((ranked[1]["score"] + ranked[2]["score"]) / 2)
    request = {"image": "photo.png", "phrase": "mug", "boxes": BOXES, "labels": LABELS}
    (folder / "requests.jsonl").write_text(json.dumps(request))
    for flags, count in [([cut], 2), (["0", "--top-k", "1"], 1), (["1"], 0)]:
        assert ground("photo.png", "--json", "--out", "a.png", "--threshold", *flags) == 0
        assert main(["batch", "requests.jsonl", "--model", checkpoint, "--out", "a.jsonl", "--threshold", *flags]) == 0
        output, row = capsys.readouterr(), json.loads((folder / "a.jsonl").read_text())
        assert json.loads(output.out) == [ranked[:count]] == [row["answers"]] and row["matches"] == bool(count)
        assert output.err.count("Nothing matches") == (0 if count else 2)


def test_a_request_may_say_how_its_boxes_are_written(checkpoint, folder, capsys):
    rows = [
        {"image": "photo.png", "phrase": "a", "boxes": [[10, 10, 60, 50]], "box_format": x} for x in ("xyxy", "xywh")
    ]
    (folder / "requests.json").write_text(json.dumps(rows))
    assert main(["batch", "requests.json", "--model", checkpoint]) == 0
    assert [json.loads(x)["answers"][0]["box"]["xmax"] for x in capsys.readouterr().out.splitlines()] == [60, 70]


def test_a_file_that_changes_between_rows_is_read_again(checkpoint, pipe, folder, monkeypatch, capsys):
    picture(seed=1).save("frame.bmp")
    before, real = os.stat("frame.bmp"), VisualGroundingPipeline.encode

    def encode_as_a_camera_writes(self, *arguments):
        picture(seed=2).save("frame.bmp")
        os.utime("frame.bmp", ns=(before.st_atime_ns, before.st_mtime_ns))
        return real(self, *arguments)

    expected = [pipe(picture(seed=seed), "mug", boxes=BOXES) for seed in (1, 2)]
    monkeypatch.setattr(VisualGroundingPipeline, "encode", encode_as_a_camera_writes)
    (folder / "requests.json").write_text(json.dumps([{"image": "frame.bmp", "phrase": "mug", "boxes": BOXES}] * 2))
    assert main(["batch", "requests.json", "--model", checkpoint]) == 0
    assert [json.loads(line)["answers"] for line in capsys.readouterr().out.splitlines()] == expected
    assert expected[0] != expected[1]


def test_detail_and_type_reach_the_pipeline_only_when_given(ground, pipe, monkeypatch):
    asked = []
    monkeypatch.setattr(commands, "pipeline", lambda *_, trust_remote_code, **options: asked.append(options) or pipe)
    assert [ground("photo.png"), ground("photo.png", "--num-patches", "300", "--dtype", "bfloat16")] == [0, 0]
    assert asked == [{}, {"num_patches": 300, "dtype": "bfloat16"}]

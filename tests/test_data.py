"""RefCOCO's loaders and copies, the collator and the cache."""

import json
import pickle
import shutil

import datasets
import pytest
import torch
from PIL import Image
from support import flags, make_refcoco, picture, squares, tiny_model

from semvlbert.formats.boxes import Candidates
from semvlbert.training.arguments import parse_arguments
from semvlbert.training.data.cache import Caches
from semvlbert.training.data.candidates import backbone_caches
from semvlbert.training.data.collator import GroundingCollator
from semvlbert.training.data.identity import HeldOut, is_among, named_key, picture_key
from semvlbert.training.data.records import Example, Phrase, Picture, View
from semvlbert.training.metric import GroundingAccuracy
from semvlbert.training.sources.loading import load_pictures
from semvlbert.training.sources.refcoco import IMAGES, load_refcoco


def load(tmp_path, *more, data_dir=None, processor=None):
    return load_pictures(parse_arguments(flags(tmp_path / "out", *more, data_dir=data_dir)).data, True, True, processor)


@pytest.fixture
def own_copy(data_dir, tmp_path):
    return shutil.copytree(data_dir, tmp_path / "data")


def photograph(root, number):
    return root / IMAGES / f"COCO_train2014_{number:012d}.jpg"


def test_the_official_layout_loads_into_datasets(data_dir):
    splits = load_refcoco(data_dir)
    assert isinstance(splits, datasets.DatasetDict) and splits.num_rows == {"train": 12, "val": 5}
    row = splits["train"][0]
    assert row["boxes"] == row["targets"] == squares(row["phrases"])[1] and row["labels"] == ["square"] * 3


def test_an_empty_folder_lists_what_is_expected(tmp_path):
    with pytest.raises(
        FileNotFoundError, match=r"instances.json.*refs\(umd\).p.*train2014.*web.archive.org.*refcocog.zip"
    ):
        load_refcoco(tmp_path, "refcocog")


def test_a_python_2_pickle_loads_and_one_with_code_is_refused(own_copy):
    refs = own_copy / "refcoco" / "refs(unc).p"
    refs.write_bytes(
        b"(l(dS'split'\nS'train'\nsS'image_id'\nI1\nsS'ann_id'\nI0\nsS'sentences'\n(l(dS'sent'\nS'caf\\xc3\\xa9'\nsasa."
    )
    assert load_refcoco(own_copy)["train"][0]["phrases"] == ["café"]
    refs.write_bytes(pickle.dumps([print]))
    with pytest.raises(ValueError, match="builtins.print"):
        load_refcoco(own_copy)


def test_missing_photographs_are_counted(own_copy, tmp_path):
    for number in (1, 2, 13):
        photograph(own_copy, number).unlink()
    with pytest.raises(FileNotFoundError, match="2 of 12 images.*--missing_images"):
        load(tmp_path, data_dir=own_copy)
    for policy, count in [("skip", 10), ("layout", 12)]:
        training, evaluation = load(tmp_path, "--missing_images", policy, data_dir=own_copy)
        assert (len(training), len(evaluation["refcoco_val"])) == (count, 4)


def test_a_changed_aspect_ratio_is_reported(own_copy, tmp_path):
    Image.open(photograph(own_copy, 1)).resize((84, 42)).save(photograph(own_copy, 1))
    assert len(load(tmp_path, data_dir=own_copy)[0]) == 12
    Image.open(photograph(own_copy, 1)).resize((84, 60)).save(photograph(own_copy, 1))
    with pytest.raises(ValueError, match="000001.jpg is 84 x 60.*aspect ratio"):
        load(tmp_path, data_dir=own_copy)


def test_images_that_another_data_set_evaluates_on_leave_training(own_copy, tmp_path, caplog):
    make_refcoco(own_copy, "refcocog", "umd", [("test", [3] * 2), ("train", [3] * 10 + [1]), ("val", [2])])
    training, _ = load(tmp_path, "--data_dir", own_copy, "--dataset refcoco refcocog")
    assert sorted(int(picture.key[5:]) for picture in training) == list(range(3, 13))
    assert "Dropped 3 training images" in caplog.text and {len(picture.phrases) for picture in training} == {6}


def test_a_coco_photograph_is_known_under_other_names_and_a_namesake_is_not(own_copy, tmp_path, processor):
    (mine := tmp_path / "train2017").mkdir()
    Image.open(photograph(own_copy, 13)).resize((84, 42)).save(mine / "000000000013.jpg")
    shutil.copy(photograph(own_copy, 14), mine / "renamed.jpg")
    picture(168, 84).save(mine / "000000000015.jpg")
    rows = [{"image": x.name, "phrase": "a", "box": [2, 2, 30, 30]} for x in mine.iterdir()]
    (mine / "rows.json").write_text(json.dumps(rows))
    training, _ = load(tmp_path, "--train_file", mine / "rows.json", data_dir=own_copy, processor=processor)
    assert [x.image for x in training if str(mine) in x.image] == [str(mine / "000000000015.jpg")]


def test_keys_name_cocos_photographs_and_keep_numbered_frames_apart(tmp_path):
    frames = [tmp_path / split / "000000000001.jpg" for split in ("train2017", "val2017")]
    for shade, frame in enumerate(frames):
        frame.parent.mkdir()
        Image.new("L", (64, 48), 100 + 2 * shade).save(frame)
    first, second = map(picture_key, frames)
    assert first == picture_key(frames[0].read_bytes()) != second
    assert not HeldOut({second: str(frames[1])}).holds(first, str(frames[0])) and not is_among(frames[0], {second})
    assert is_among(frames[0], {first}) and is_among(frames[0], {"coco-1"})
    names = ["COCO_val2014_000000000139.jpg", "http://images.cocodataset.org/val2017/000000000139.jpg"]
    assert list(map(named_key, names)) == ["coco-139"] * 2


def hub_copy(root, folder, schema):
    instances = json.loads((root / "refcoco" / "instances.json").read_text())
    rows = {"train": [], "val": []}
    for ref in pickle.loads((root / "refcoco" / "refs(unc).p").read_bytes()):
        annotation, image = instances["annotations"][ref["ann_id"]], instances["images"][ref["image_id"] - 1]
        row = {"file_name": image["file_name"].replace(".jpg", "_4.jpg"), "bbox": annotation["bbox"]}
        if schema == "jxu124":
            row |= ref | {"image_path": f"coco/train2014/{image['file_name']}", "bbox": [0, 0, 1, 1]}
            row |= {"raw_anns": json.dumps(annotation), "raw_image_info": json.dumps(image)}
            row |= {"split": "train" if ref["split"] == "train" else "testA"}
        else:
            row |= {
                "question_id": str(ref["ann_id"]),
                "question": "Describe it.",
                "answer": [x["sent"] for x in ref["sentences"]],
            }
            row |= {"image": {"bytes": (root / IMAGES / image["file_name"]).read_bytes(), "path": None}}
        rows[ref["split"]].append(row)
    files = (
        {"train": rows["train"], "test": rows["val"]}
        if schema == "jxu124"
        else {"testA": rows["val"], "val": rows["train"][:3]}
    )
    (folder / "data").mkdir(parents=True)
    for split, some in files.items():
        table = datasets.Dataset.from_list(some)
        table = table.cast_column("image", datasets.Image()) if schema == "lmms-lab" else table
        table.to_parquet(folder / "data" / f"{split}-00000-of-00001.parquet")
    return folder


@pytest.mark.parametrize("schema", ["jxu124", "lmms-lab"])
def test_hub_copies_read_as_the_original(data_dir, tmp_path, schema):
    def content(pictures):
        return [(x.key, x.size, x.phrases, x.given.boxes.tolist()) for x in pictures]

    copy, (training, evaluation) = hub_copy(data_dir, tmp_path / "copy", schema), load(tmp_path, data_dir=data_dir)
    source = ["--data_dir", data_dir, "--dataset", copy, *(["refcoco"] if schema == "lmms-lab" else [])]
    found = load(
        tmp_path,
        *source,
        "--eval_splits testA val" if schema == "lmms-lab" else "--eval_splits testA",
        "--instances_file",
        data_dir / "refcoco" / "instances.json",
    )
    assert content(found[1]["local1_testA"]) == content(evaluation["refcoco_val"])
    assert content(found[0]) == content(training if schema == "jxu124" else training[1:])
    assert load(tmp_path, *source, "--eval_splits testA")[1]["local1_testA"][0].given is None


@pytest.mark.parametrize("flipped", [False, True])
@pytest.mark.parametrize("cached", [False, True])
def test_a_red_square_stays_in_its_box_through_every_transform(tmp_path, model, processor, flipped, cached):
    image, boxes = squares(["red", "black", "black"])
    image.resize((84, 42)).save(path := str(tmp_path / "half.png"))
    backbone = model.region_encoder.backbone
    view = View(
        Picture("a", path, image.size, None), Candidates(torch.tensor(boxes).double().numpy(), [""] * 3), flipped
    )
    caches = Caches(tmp_path, processor, "cpu", torch.float32)
    features = backbone_caches(caches, backbone, [view.picture]) if cached else {}
    batch = GroundingCollator(processor, model.config, features)([Example(view, Phrase("red left", tuple(boxes[0])))])

    maps = batch["feature_maps"] if cached else backbone(batch["pixel_values"])
    redness = maps[0, :, :, -4].mean(0)  # the colour bin of full red
    center = (redness * (torch.arange(len(redness)) + 0.5)).sum() / redness.sum() * image.width / len(redness)
    left, _, right, _ = batch["boxes"][0, batch["labels"].argmax()]
    assert center.item() == pytest.approx((left + right).item() / 2, abs=3) and batch["labels"].max() == 1
    side = "right" if flipped else "left"
    assert processor.tokenizer.decode(batch["input_ids"][0], skip_special_tokens=True) == f"red {side}"
    names = [name for name, on in zip(model.config.attributes, batch["attribute_labels"][0], strict=True) if on]
    assert names == ["color:red", f"relative_location:{side}"]


def test_the_cache_is_reused_until_its_settings_or_an_image_change(own_copy, tmp_path, model, processor):
    images, root = [str(photograph(own_copy, number)) for number in (1, 2)], tmp_path / "cache"

    def fill(processor, backbone=None):
        before = {x: x.stat().st_mtime_ns for x in root.rglob("*.safetensors")}
        caches = Caches(root, processor, "cpu", torch.float32)
        (caches.detections() if backbone is None else caches.features(backbone)).fill(images)
        return sum(before.get(x) != x.stat().st_mtime_ns for x in root.rglob("*.safetensors"))

    backbone, other = model.region_encoder.backbone, pickle.loads(pickle.dumps(processor))
    assert [fill(processor, backbone), fill(processor, backbone)] == [2, 0]
    assert [fill(processor), fill(processor)] == [2, 0]
    other.longest_edge, other.detector_size = 70, 96
    assert [fill(other, backbone), fill(other)] == [2, 2]
    retrained = tiny_model().region_encoder.backbone
    retrained.model.layernorm.bias.data += 1
    assert fill(processor, retrained) == 2
    Image.new("RGB", (168, 84), "pink").save(images[0])
    assert fill(processor, backbone) == 1


def test_the_metric_counts_phrases_at_half_iou():
    target = [0, 0, 10, 10]
    predictions = [target, [0, 0, 10, 5], [0, 0, 10, 4.9], [0, 0, 0, 0]]
    result = GroundingAccuracy(keep_in_memory=True).compute(predictions=predictions, references=[target] * 4)
    assert result == {"accuracy": 0.5, "phrases": 4}

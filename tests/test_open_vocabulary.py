"""The open preset's own parts: towers, name table, shortlist, and what a checkpoint of it carries."""

import copy
import json

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from support import BOXES, LABELS, picture, python, scores, train
from torchvision.ops import box_iou
from transformers import OwlViTForObjectDetection

import semvlbert
from semvlbert.processing.name_table import NameTable
from semvlbert.processing.patches import patch_grid
from semvlbert.processing.scene_boxes import reading_order


@pytest.fixture(scope="module")
def open_pipe(open_checkpoint):
    return semvlbert.pipeline(open_checkpoint, device="cpu", dtype="float32")


def test_on_its_whole_grid_the_detector_is_transformers_owlvit(open_processor):
    pixels, query = torch.randn(1, 3, 96, 96), torch.randn(1, 1, 32)
    original = OwlViTForObjectDetection.from_pretrained(open_processor.detector_id)
    grid = original.image_embedder(pixels)[0]
    ours = open_processor.detector.run(pixels)
    torch.testing.assert_close(ours["pred_boxes"], original.box_predictor(grid.flatten(1, 2), grid), atol=1e-4, rtol=0)
    embeds, scale, shift = ours["class_embeds"].split([32, 1, 1], -1)
    logits = (embeds @ (query / query.norm()).mT + shift) * scale
    torch.testing.assert_close(logits, original.class_predictor(grid.flatten(1, 2), query)[0], atol=1e-4, rtol=0)


def test_the_whole_pictures_box_has_siglips_own_embedding(open_model):
    backbone, pixels = open_model.region_encoder.backbone, torch.rand(1, 3, 40, 72)
    boxes = torch.tensor([[[0, 0, 1, 1], [0, 0, 0.3, 0.4]]])
    whole, corner = backbone.embed_boxes(backbone(pixels), torch.tensor([[5, 9]]), boxes)[0, :, :-1]
    expected = backbone.model(2 * pixels - 1, interpolate_pos_encoding=True).pooler_output[0]
    torch.testing.assert_close(whole, expected / expected.norm(), atol=1e-5, rtol=0)
    assert not torch.allclose(corner, whole, atol=1e-2)


@settings(derandomize=True, max_examples=200)
@given(st.tuples(st.integers(1, 9000), st.integers(1, 9000)), st.integers(16, 576))
def test_a_patch_grid_fits_the_detector_and_follows_the_picture(size, count):
    columns, rows = patch_grid(size, count, 24)
    assert 1 <= min(columns, rows) <= max(columns, rows) <= 24 and columns * rows <= 1.2 * count
    assert patch_grid(size[::-1], count, 24) == (rows, columns) or size[0] == size[1]


@settings(derandomize=True, max_examples=50)
@given(st.integers(1, 5), st.integers(1, 6), st.randoms(use_true_random=False))
def test_reading_order_survives_shuffling_and_uneven_tiles(rows, columns, rng):
    corners = np.array([(100 * x, 100 * y + rng.uniform(-9, 9)) for y in range(rows) for x in range(columns)])
    order = rng.sample(range(len(corners)), len(corners))
    assert reading_order(np.hstack([corners, corners + 80])[order]).tolist() == order


def test_words_find_their_names(open_processor):
    table = open_processor.names
    found = table.find(["the", "coffee", "tables", "knives", "catflap", "zzz"])
    assert [[table.names[row] for row in pair] for pair in found] == [
        ["", ""],
        ["coffee", "coffee table"],
        ["table", "coffee table"],
        ["knife", "knife"],
        ["flap", "flap"],
        ["", ""],
    ]


def test_a_table_keeps_its_embeddings_when_compressed_and_saved(tmp_path):
    torch.manual_seed(0)
    embeds = torch.nn.functional.normalize(torch.randn(200, 12) @ torch.randn(12, 64), dim=-1)
    towers = {"backbone": embeds, "detector": -embeds}
    NameTable.build([f"é{x}" for x in range(200)], 3, towers, dict.fromkeys(towers, 13)).save(tmp_path / "names")
    table = NameTable.load(tmp_path / "names")
    torch.testing.assert_close(table.embed(torch.arange(200) + 1, "detector"), -embeds, atol=0.01, rtol=0)
    assert table.classes == ["é0", "é1", "é2"] and not table.embed(torch.tensor([0]), "backbone").any()


def test_answers_come_from_a_shortlist_and_hold_no_duplicates(open_pipe):
    scene = open_pipe.encode(picture())
    everything = copy.copy(open_pipe.processor)
    everything.shortlist_size = None
    (listed,) = everything.post_process_grounded_object_detection(
        open_pipe.model(**everything(picture(), "the mug")), top_k=None
    )
    assert 1 <= len(open_pipe(scene, "the mug", top_k=None)) <= 9 < len(scene.boxes)
    assert box_iou(*[torch.from_numpy(scene.boxes)] * 2).triu(1).max() > 0.5
    assert box_iou(listed["boxes"], listed["boxes"]).triu(1).max() <= 0.5 and len(listed["boxes"]) > 1


def test_given_boxes_all_come_back_however_many_and_however_alike(open_pipe):
    boxes = [[10 + x, 10, 90 + x, 90] for x in range(30)]
    assert len(open_pipe(picture(), "the mug", boxes=boxes, top_k=None)) == 30


def test_detected_and_given_boxes_in_one_batch_score_as_they_do_alone(open_model, open_processor):
    many = [[5 * x, 10, 5 * x + 30, 90] for x in range(12)]
    requests = [
        (picture(), None, None),
        (picture(90, 140, 1), many, ["red mug $4"] * 12),
        (picture(seed=2), BOXES, None),
    ]
    images, boxes, labels = map(list, zip(*requests, strict=True))
    together = open_model(**open_processor(images, "the second mug", boxes, labels)).logits
    for row, (image, boxes, labels) in zip(together, requests, strict=True):
        (alone,) = open_model(**open_processor(image, "the second mug", boxes, labels)).logits
        torch.testing.assert_close(row[: len(alone)], alone, atol=1e-4, rtol=0)


def test_the_backbone_sees_fewer_patches_only_where_titles_or_the_detector_describe_every_box(open_processor):
    def patches(*request):
        return open_processor(picture(), "the mug", *request)["pixel_sizes"].prod().item() // 8**2

    assert patches(BOXES) == patches(BOXES, LABELS) == 48
    assert patches() == patches(BOXES, ["mug", "hat", "cat"]) == 30


def test_each_kind_of_box_has_an_offset_that_moves_neither_the_loss_nor_what_is_masked(open_model, open_processor):
    inputs = open_processor([picture()] * 3, "the mug", [BOXES, BOXES, None], [None, LABELS, None])
    model, labels = copy.deepcopy(open_model), inputs["box_mask"].float()
    model.config.logit_offsets = [0.0, 0.0, 0.0]
    before = model(**inputs, labels=labels)
    model.config.logit_offsets = [-1.0, -2.0, -3.0]
    after, answers = model(**inputs, labels=labels), before.logits > -1e4
    torch.testing.assert_close(before.logits - after.logits, torch.tensor([[1.0], [2], [3]]) * answers)
    assert after.loss == before.loss and answers.any(1).all() and not answers.all()


def test_a_word_reaches_the_boxes_through_the_name_table(open_model, open_processor):
    inputs = open_processor(picture(), ["the mug", "the cat"], BOXES)
    inputs["input_ids"][1] = inputs["input_ids"][0]
    first, second = open_model(**inputs).logits
    assert (first - second).abs().max() > 0.1


def test_spoken_and_written_numbers_are_one_phrase(open_pipe):
    scene = open_pipe.encode(picture(), BOXES, ["Drill 20V", "Drill 12V", "Saw"])
    spoken, written, other = map(scores, open_pipe(scene, ["twenty volt drill", "20V drill", "12V drill"], top_k=None))
    assert spoken == pytest.approx(written, abs=1e-6) and spoken != pytest.approx(other, abs=1e-4)


def test_a_closed_set_detector_can_stand_in(open_checkpoint, detector):
    pipe = semvlbert.pipeline(open_checkpoint, device="cpu", dtype="float32")
    pipe.processor.detector_id = detector
    assert pipe(picture(), "the mug")[0]["label"] in ("square", "disc", "bar")


ALONE = """
import json, sys
sys.modules["semvlbert"] = None
from transformers import pipeline
pipe = pipeline("visual-grounding", model=sys.argv[1], trust_remote_code=True)
pipe.save_pretrained("again")
pipe = pipeline("visual-grounding", model="again", trust_remote_code=True)
print(json.dumps(pipe("a.png", "the red mug", top_k=None)))
"""


def test_a_checkpoint_stands_alone_and_can_be_saved_again(open_checkpoint, open_pipe, tmp_path):
    picture().save(tmp_path / "a.png")
    output = python("-c", ALONE, open_checkpoint, cwd=tmp_path, env={"HF_MODULES_CACHE": tmp_path / "modules"}).stdout
    assert scores(json.loads(output)) == pytest.approx(
        scores(open_pipe(picture(), "the red mug", top_k=None)), abs=1e-5
    )


@pytest.mark.parametrize("boxes", ["gt", "detected"])
@pytest.mark.parametrize("start", ["checkpoint", "open_checkpoint"])
def test_cached_features_give_the_pipelines_logits(start, boxes, data_dir, tmp_path, request):
    checkpoint = request.getfixturevalue(start)
    trainer = train(tmp_path / "out", f"--do_eval --boxes {boxes} --model_name_or_path", checkpoint, data_dir=data_dir)
    pipe = semvlbert.pipeline(checkpoint, device="cpu", dtype="float32")
    (examples,) = trainer.eval_dataset.values()
    batch = trainer.data_collator(examples)
    assert "pixel_values" not in batch
    for logits, (view, phrase) in zip(trainer.model.eval()(**batch).logits, examples, strict=True):
        given = view.candidates.boxes if boxes == "gt" else None
        answers = pipe(view.picture.image, phrase.text, boxes=given, top_k=None)
        expected = torch.tensor([answer["score"] for answer in answers], dtype=torch.float64).logit().float()
        torch.testing.assert_close(logits[[answer["index"] for answer in answers]], expected, atol=0.05, rtol=0)


def test_a_corrupt_cache_entry_is_rebuilt_and_older_caches_go(checkpoint, data_dir, tmp_path):
    def evaluate(name):
        train(tmp_path / name, "--do_eval --boxes both --model_name_or_path", checkpoint, data_dir=data_dir)

    evaluate("first")
    entries = {path: path.read_bytes() for path in (tmp_path / "cache").glob("*/*.safetensors")}
    for path, content in entries.items():
        path.write_bytes(content[:-5])
    older, foreign = tmp_path / "cache" / f"features-{'0' * 32}", tmp_path / "cache" / "features-of-mine"
    older.mkdir(), foreign.mkdir()
    evaluate("second")
    assert entries and all(path.read_bytes() == content for path, content in entries.items())
    assert foreign.exists() and not older.exists()


def test_attention_maps_and_states_come_on_request(open_model, open_processor):
    model = copy.deepcopy(open_model)
    model.set_attn_implementation("eager")
    inputs = open_processor(picture(), "mug", BOXES, LABELS)
    outputs, length = (
        model(**inputs, output_attentions=True, output_hidden_states=True),
        inputs["input_ids"].shape[1] + 3,
    )
    assert [x.shape for x in outputs.attentions] == [(1, 2, length, length)] * 2 and len(outputs.hidden_states) == 3

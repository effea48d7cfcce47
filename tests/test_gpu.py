"""On a CUDA device: the CPU's answers, and training in each precision."""

import json

import pytest
import torch
from support import BOXES, LABELS, picture, scores, small_config, squares, train

import semvlbert

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
ON_GPU = "--use_cpu=false"


@pytest.mark.parametrize("request_", [(), (BOXES,), (BOXES, LABELS)])
@pytest.mark.parametrize("start", ["checkpoint", "open_checkpoint"])
def test_a_gpu_gives_the_cpus_answers(start, request_, request):
    pipes = [semvlbert.pipeline(request.getfixturevalue(start), x, dtype="float32") for x in ("cuda", "cpu")]
    with torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
        ours, expected = (pipe(picture(), "the red mug", *request_, top_k=None) for pipe in pipes)
    assert pipes[0].model.device.type == "cuda" and ours[0]["index"] == expected[0]["index"]
    assert scores(ours) == pytest.approx(scores(expected), abs=1e-3)


@pytest.mark.parametrize("dtype", ["bfloat16", "float16"])
@pytest.mark.parametrize("start", ["checkpoint", "open_checkpoint"])
def test_half_precision_stays_close(start, dtype, request):
    half, full = (semvlbert.pipeline(request.getfixturevalue(start), "cuda", dtype=x) for x in (dtype, "float32"))
    ours, expected = (scores(pipe(picture(), "the red mug", BOXES, LABELS, top_k=None)) for pipe in (half, full))
    assert half.precision == dtype and ours == pytest.approx(expected, abs=0.05)
    assert 0 <= half(picture(), "the red mug")[0]["score"] <= 1


@pytest.mark.parametrize("precision", ["", "--bf16", "--fp16"])
def test_what_a_gpu_learns_holds_on_the_cpu(data_dir, tmp_path, precision):
    options = "--preset tiny --do_train --max_steps 150 --learning_rate 3e-3 --per_device_train_batch_size 36"
    trainer = train(tmp_path / "out", f"{options} {ON_GPU} {precision}", data_dir=data_dir)
    image, boxes = squares(["green", "blue", "red"])
    answers = semvlbert.pipeline(tmp_path / "out", "cpu")(image, ["red", "green"], boxes=boxes)
    assert trainer.model.device.type == "cuda" and [x[0]["index"] for x in answers] == [2, 0]


def test_the_papers_backbone_trains(data_dir, tmp_path, processor):
    start = semvlbert.SemanticVLBertForGrounding(small_config("paper"))
    start.save_pretrained(tmp_path / "start"), processor.save_pretrained(tmp_path / "start")
    options = f"--do_train --do_eval --max_steps 3 --warmup_steps 0 --bf16 {ON_GPU} --model_name_or_path"
    trained = train(tmp_path / "out", options, tmp_path / "start", data_dir=data_dir).model.region_encoder.backbone
    pairs = zip(trained.parameters(), start.region_encoder.backbone.parameters(), strict=True)
    assert any(not after.cpu().equal(before) for after, before in pairs)


def test_fine_tuning_teaches_a_name(open_checkpoint, tmp_path):
    image, boxes = squares(["green", "blue", "red"])
    image.save(tmp_path / "a.png")
    (tmp_path / "rows.jsonl").write_text(json.dumps({"image": "a.png", "phrase": "the zorble", "box": boxes[2]}))
    options = f"--do_train --max_steps 4 {ON_GPU} --model_name_or_path"
    train(tmp_path / "out", options, open_checkpoint, "--train_file", tmp_path / "rows.jsonl")
    assert semvlbert.SemanticVLBertProcessor.from_pretrained(tmp_path / "out").names.names[-1] == "zorble"

import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnxruntime
import pytest
import torch
from support import BOXES, LABELS, ROOT, picture, scores, small_config, tiny_model

import semvlbert
from semvlbert_cli import main

MANY = [[3 * index, index, 3 * index + 40, 90] for index in range(40)]


def assert_same(first, second, atol):
    for image, boxes, labels in [
        (picture(), BOXES, LABELS),
        (picture(900, 70), BOXES[:1], None),
        (picture(130, 400), MANY, ["a " * 20] * 40),
    ]:
        for phrases in (["a"], ["the red mug", "b " * 100]):
            answers = [pipe(image, phrases, boxes=boxes, labels=labels, top_k=None) for pipe in (first, second)]
            np.testing.assert_allclose(*([scores(x) for x in some] for some in answers), atol=atol)


def test_a_killed_export_is_redone_once_and_answers_as_pytorch_does(checkpoint, pipe, tmp_path):
    code = "import sys, semvlbert; semvlbert.pipeline(sys.argv[1], backend='onnx', cache_dir=sys.argv[2])"
    with subprocess.Popen([sys.executable, "-c", code, checkpoint, tmp_path]) as first:
        while not list(tmp_path.rglob("*.onnx")):
            with pytest.raises(subprocess.TimeoutExpired):
                first.wait(0.05)
        first.send_signal(signal.SIGKILL)
    onnx = semvlbert.pipeline(checkpoint, backend="onnx", cache_dir=tmp_path)
    assert_same(onnx, pipe, 1e-5)
    assert len(list(tmp_path.rglob("*.onnx"))) == 2  # no detector's, until one is needed

    images = [picture(), picture(90, 300), picture(500, 40)]
    with ThreadPoolExecutor(3) as pool:
        for image, answers in zip(images, pool.map(lambda x: onnx(x, "a", top_k=None), images), strict=True):
            assert scores(answers) == pytest.approx(scores(pipe(image, "a", top_k=None)), abs=1e-3)
    written = {path: path.stat().st_mtime_ns for path in tmp_path.rglob("*.onnx")}
    assert semvlbert.pipeline(checkpoint, backend="onnx", cache_dir=tmp_path)(images[0], "a") == onnx(images[0], "a")
    assert {path: path.stat().st_mtime_ns for path in tmp_path.rglob("*.onnx")} == written


def test_new_weights_in_the_same_folder_are_exported_anew(processor, tmp_path):
    model = tiny_model()
    processor.save_pretrained(tmp_path / "model")
    for seed in range(2):
        torch.manual_seed(seed)
        type(model)(model.config).save_pretrained(tmp_path / "model")
        onnx = semvlbert.pipeline(tmp_path / "model", backend="onnx", cache_dir=tmp_path / "cache")
    assert len(list(tmp_path.rglob("region_encoder.onnx"))) == 2
    assert_same(onnx, semvlbert.pipeline(tmp_path / "model"), 1e-5)


def test_the_paper_preset_exports_too(processor, tmp_path):
    torch.manual_seed(0)
    semvlbert.SemanticVLBertForGrounding(small_config("paper")).save_pretrained(tmp_path)
    processor.save_pretrained(tmp_path)
    assert_same(
        semvlbert.pipeline(tmp_path, backend="onnx", cache_dir=tmp_path),
        semvlbert.pipeline(tmp_path),
        1e-5,
    )


def test_export_writes_three_graphs_with_no_local_path(checkpoint, tmp_path):
    assert main(["export", str(tmp_path / "graphs"), "--model", checkpoint]) == 0
    assert [path.name for path in tmp_path.iterdir()] == ["graphs"]
    graphs = sorted((tmp_path / "graphs").iterdir())
    assert [path.stem for path in graphs] == ["detector", "phrase_scorer", "region_encoder"]
    for path in graphs:
        assert str(ROOT).encode() not in path.read_bytes() and sys.prefix.encode() not in path.read_bytes()
        assert any(
            isinstance(size, str) for node in onnxruntime.InferenceSession(path).get_inputs() for size in node.shape
        )

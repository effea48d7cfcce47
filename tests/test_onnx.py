import itertools
import os
import pickle
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnxruntime
import pytest
import torch
from onnx import load_model
from support import BOXES, LABELS, ROOT, picture, same_weights, scores, small_config, tiny_model

import semvlbert
from semvlbert.hub.demo import sample_photograph
from semvlbert.runtime.export import export_detector
from semvlbert.runtime.export_cache import SOURCES_KEPT, cached_export
from semvlbert.runtime.factory import cpu_supports
from semvlbert.runtime.onnx_backend import Graph
from semvlbert_cli import main

BACKENDS = ("torch", "onnx")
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


def test_new_weights_in_the_same_folder_are_exported_anew_in_place_of_the_old(processor, tmp_path):
    model = tiny_model()
    processor.save_pretrained(tmp_path / "model")
    for seed in range(2):
        torch.manual_seed(seed)
        type(model)(model.config).save_pretrained(tmp_path / "model")
        os.utime(tmp_path / "model/model.safetensors", (0, 0))  # as reproducible builds leave it
        onnx = semvlbert.pipeline(tmp_path / "model", backend="onnx", cache_dir=tmp_path / "cache")
    assert len(list(tmp_path.rglob("region_encoder.onnx"))) == 1
    assert_same(onnx, semvlbert.pipeline(tmp_path / "model"), 1e-5)


def test_the_cache_keeps_the_sources_that_were_used_last(tmp_path):
    def use(number):
        (source := tmp_path / str(number)).mkdir(exist_ok=True)
        time.sleep(0.02)  # a tick of the file system's clock
        return cached_export("model", str(source), {"cache_dir": tmp_path / "cache"}, "float32", lambda _: None)

    folders = [use(number) for number in range(SOURCES_KEPT)]
    (foreign := folders[0].parents[1] / "model-of-mine").mkdir()
    os.utime(foreign, (0, 0))
    assert use(0) == folders[0] and use("new").exists()
    assert [folder for folder in [*folders, foreign] if not folder.exists()] == [folders[1]]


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


def open_requests():
    """Detected boxes, and given ones with all, some and no labels."""
    given = [(BOXES, LABELS), (BOXES[:1], None), (MANY, [f"mug {'a ' * (n % 7)}${n}" for n in range(40)])]
    return [(picture(), None, None), (picture(90, 700), None, None), *((picture(), *x) for x in given)]


def test_the_open_preset_answers_as_pytorch_does_in_float32(open_checkpoint, tmp_path):
    options = {"dtype": "float32", "device": "cpu", "cache_dir": tmp_path, "top_k": None}
    for num_patches in (None, 100):
        pipes = [semvlbert.pipeline(open_checkpoint, backend=x, num_patches=num_patches, **options) for x in BACKENDS]
        assert [pipe.precision for pipe in pipes] == ["float32"] * 2
        for (image, boxes, labels), phrases in itertools.product(open_requests(), (["a"], ["red mug", "b " * 100])):
            for first, second in zip(*(pipe(image, phrases, boxes, labels) for pipe in pipes), strict=True):
                assert {x["index"] for x in first} == {x["index"] for x in second}
                np.testing.assert_allclose(scores(first), scores(second), atol=1e-4)
    assert len(list(tmp_path.rglob("detector.onnx"))) == 1


@pytest.mark.parametrize(("backend", "precision"), [("torch", "bfloat16"), ("onnx", "int8")])
def test_a_fast_path_is_close_to_float32_and_saves_the_whole_weights(open_checkpoint, tmp_path, backend, precision):
    if not cpu_supports(precision):
        pytest.skip(f"this CPU has no {precision} instructions")
    fast = semvlbert.pipeline(open_checkpoint, "cpu", backend, cache_dir=tmp_path / "cache")
    exact = semvlbert.pipeline(open_checkpoint, "cpu", dtype="float32")
    assert fast.precision == precision
    for image, boxes, labels in open_requests()[2:]:
        scenes = {pipe: pipe.encode(image, boxes, labels) for pipe in (fast, exact)}
        found, expected = (scene.regions for scene in scenes.values())
        assert torch.cosine_similarity(found.box_embeds[..., :-1], expected.box_embeds[..., :-1], -1).min() > 0.998
        torch.testing.assert_close(found.label_states, expected.label_states, atol=0.01, rtol=0)
        found, expected = (scores(pipe(scene, "red mug", top_k=None)) for pipe, scene in scenes.items())
        assert found != expected and found == pytest.approx(expected, abs=0.05)  # logits are 100 times a cosine
    detector = exact.processor.detector
    pixels = detector.pixel_values(exact.processor.load_image(picture()), exact.processor.detector_settings)
    found, expected = (pipe.run_detector(pixels) for pipe in (fast, exact))
    assert not found["class_embeds"].equal(expected["class_embeds"])
    torch.testing.assert_close(found, expected, atol=0.05, rtol=0)
    assert fast(picture(), "red mug")
    fast.save_pretrained(tmp_path / "saved")
    assert same_weights(tmp_path / "saved", open_checkpoint)


@pytest.mark.parametrize(("precision", "most"), [("bfloat16", 0.035), ("int8", 0.13)])
def test_the_real_detectors_logits_survive_a_fast_path(default_pipe, tmp_path, precision, most):
    if not cpu_supports(precision):
        pytest.skip(f"this CPU has no {precision} instructions")
    processor = default_pipe.processor
    pixels = processor.detector.pixel_values(
        processor.load_image(sample_photograph("astronaut.png")), processor.detector_settings
    )
    if precision == "int8":
        export_detector(processor, tmp_path, int8=True)
        found = Graph(tmp_path / "detector.onnx")({"pixel_values": pixels})
    else:
        found = default_pipe.run_detector(pixels)
    ours, exact = (
        ((x[:, :-2] @ processor.names.class_embeds["detector"].T + x[:, -1:]) * x[:, -2:-1]).amax(1)
        for x in (found["class_embeds"][0], processor.detector.run(pixels)["class_embeds"][0])
    )
    assert 0 < (ours - exact).abs().median() < most


def test_float32_is_the_default_without_the_instructions_or_the_open_preset(open_checkpoint, pipe, monkeypatch):
    assert pipe.precision == "float32"
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: {"avx2": True})
    assert semvlbert.pipeline(open_checkpoint, "cpu").precision == "float32"


def test_num_patches_is_checked_at_once(checkpoint, open_checkpoint):
    few, many = (semvlbert.pipeline(open_checkpoint, num_patches=n).encode(picture()).boxes for n in (20, 100))
    assert len(few) < len(many)
    for bad in (0, 577, 200.5, "200"):
        with pytest.raises(ValueError, match="num_patches must be from 16 to 576"):
            semvlbert.pipeline(open_checkpoint, num_patches=bad)
    with pytest.raises(ValueError, match="num_patches does not apply"):
        semvlbert.pipeline(checkpoint, num_patches=200)


def test_export_adds_a_label_reader_for_the_open_preset_and_uses_only_standard_operators(open_checkpoint, tmp_path):
    assert main(["export", str(tmp_path / "graphs"), "--model", open_checkpoint]) == 0
    graphs = sorted((tmp_path / "graphs").iterdir())
    assert [path.stem for path in graphs] == ["detector", "label_reader", "phrase_scorer", "region_encoder"]
    assert {node.domain for path in graphs for node in load_model(path).graph.node} == {""}


def test_an_export_names_a_broken_weight_and_leaves_nothing(processor, tmp_path):
    model = tiny_model()
    model.get_input_embeddings().weight.data[3, 3] = float("nan")
    model.save_pretrained(tmp_path / "model")
    processor.save_pretrained(tmp_path / "model")
    with pytest.raises(ValueError, match="word_embeddings.weight holds NaN"):
        semvlbert.pipeline(tmp_path / "model", backend="onnx", cache_dir=tmp_path / "cache")
    assert not list(tmp_path.rglob("float32-*"))


def test_the_default_pipeline_can_go_to_another_process(open_checkpoint):
    pipe = semvlbert.pipeline(open_checkpoint, "cpu", top_k=None)
    answers = pipe(picture(), "red mug")
    assert pickle.loads(pickle.dumps(pipe))(picture(), "red mug") == answers

"""train_hf.py: learning, accumulation, several processes, and losing nothing."""

import json
import shutil
import socket
from unittest.mock import Mock

import pytest
import torch
from safetensors.torch import load_file
from support import ROOT, flags, python, same_weights, squares, tiny_model, train

import semvlbert
from semvlbert.hub.presets import processor_from_preset
from semvlbert.training.arguments import parse_arguments
from semvlbert.training.run import run
from semvlbert.training.sources.refcoco import IMAGES
from semvlbert.training.trainer import GroundingTrainer

STEADY = [
    "--config_overrides",
    '{"visual_dropout": 0.0}',
    "--preset tiny --do_train --optim sgd --learning_rate 0.05 --warmup_steps 0",
]


def results(folder):
    return json.loads((folder / "results.json").read_text())


def test_tiny_overfits_a_set_that_needs_pixels(data_dir, tmp_path):
    options = "--preset tiny --do_train --do_eval --eval_splits train --max_steps 150 --learning_rate 3e-3"
    train(tmp_path / "out", options, "--per_device_train_batch_size 36", data_dir=data_dir)
    assert results(tmp_path / "out")["evaluation"]["refcoco_train_gt"] == {
        "accuracy": 1.0,
        "phrases": 36,
        "partial": False,
        "trained_on": 36,
    }
    image, boxes = squares(["green", "blue", "red"])
    assert [x[0]["index"] for x in semvlbert.pipeline(tmp_path / "out")(image, ["red", "green"], boxes=boxes)] == [2, 0]


def test_accumulation_gives_the_gradients_of_one_batch(data_dir, tmp_path):
    train(tmp_path / "one", *STEADY, "--max_steps 2 --per_device_train_batch_size 4", data_dir=data_dir)
    train(
        tmp_path / "four",
        *STEADY,
        "--max_steps 2 --per_device_train_batch_size 1 --gradient_accumulation_steps 4",
        data_dir=data_dir,
    )
    train(tmp_path / "less", *STEADY, "--max_steps 1 --per_device_train_batch_size 4", data_dir=data_dir)
    assert same_weights(tmp_path / "one", tmp_path / "four", 1e-6) and not same_weights(
        tmp_path / "one", tmp_path / "less", 1e-4
    )


def predictions(folder, name="refcoco_val_gt"):
    return json.loads((folder / "predictions" / f"{name}.json").read_text())


def assert_same_predictions(first, second):
    expected = [row | {"score": pytest.approx(row["score"], abs=1e-4)} for row in predictions(second)]
    assert len(expected) == 5 and predictions(first) == expected


def train_in_two_processes(*arguments, data_dir):
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    launch = ["-m", "accelerate.commands.launch", "--multi_gpu", "--num_processes", 2, "--main_process_port", port]
    python(*launch, ROOT / "train_hf.py", *flags(*arguments, data_dir=data_dir))


def test_loader_workers_change_nothing(data_dir, tmp_path, open_checkpoint):
    options = "--do_train --do_eval --boxes both --max_steps 3 --per_device_train_batch_size 4 --model_name_or_path"
    train(tmp_path / "alone", options, open_checkpoint, data_dir=data_dir)
    with_worker = flags(tmp_path / "worker", options, open_checkpoint, "--dataloader_num_workers 1", data_dir=data_dir)
    python(ROOT / "train_hf.py", *with_worker)
    assert same_weights(tmp_path / "alone", tmp_path / "worker", 1e-5)
    assert not same_weights(tmp_path / "alone", open_checkpoint, 1e-5)


def test_two_processes_train_as_one(data_dir, tmp_path):
    options = [*STEADY, "--do_eval --max_steps 12 --per_device_eval_batch_size 2 --save_steps 6"]
    train_in_two_processes(tmp_path / "two", *options, "--per_device_train_batch_size 2", data_dir=data_dir)
    train(tmp_path / "one", *options, "--per_device_train_batch_size 4", data_dir=data_dir)
    assert results(tmp_path / "two")["training"]["processes"] == 2
    assert same_weights(tmp_path / "one", tmp_path / "two", 1e-5)
    assert_same_predictions(tmp_path / "two", tmp_path / "one")


def test_two_processes_train_a_backbone_that_some_batches_skip(data_dir, tmp_path):
    data = shutil.copytree(data_dir, tmp_path / "data")
    for photograph in sorted((data / IMAGES).iterdir())[:6]:
        photograph.unlink()
    options = [*STEADY, "--config_overrides", '{"visual_dropout": 0.0, "freeze_backbone": false}']
    options += ["--missing_images layout --max_steps 12"]
    train_in_two_processes(tmp_path / "two", *options, "--per_device_train_batch_size 1", data_dir=data)
    train(tmp_path / "one", *options, "--per_device_train_batch_size 2", data_dir=data)
    assert same_weights(tmp_path / "one", tmp_path / "two", 1e-4)


def test_evaluation_does_not_depend_on_the_batch_size(data_dir, tmp_path, checkpoint):
    for size in (1, 2, 5):
        train(
            tmp_path / str(size),
            f"--do_eval --per_device_eval_batch_size {size} --model_name_or_path",
            checkpoint,
            data_dir=data_dir,
        )
    assert_same_predictions(tmp_path / "1", tmp_path / "2")
    assert_same_predictions(tmp_path / "1", tmp_path / "5")


def test_mattnet_detections_that_miss_count_as_wrong_and_train_without_nan(data_dir, tmp_path):
    found = [
        {"image_id": number, "box": [0, 0, 9, 9], "category_name": "speck", "score": 0.9} for number in range(1, 18)
    ]
    found[12]["box"] = [2, 20, 164, 44]  # the only square of the first val picture
    (tmp_path / "dets.json").write_text(json.dumps(found))
    options = "--preset tiny --do_train --do_eval --max_steps 2 --boxes detected --detections_file"
    trainer = train(tmp_path / "out", options, tmp_path / "dets.json", data_dir=data_dir)
    assert results(tmp_path / "out")["evaluation"]["refcoco_val_detected"]["accuracy"] == 0.2
    assert all(parameter.isfinite().all() for parameter in trainer.model.parameters())


def test_max_train_samples_cuts_before_caching(data_dir, tmp_path):
    trainer = train(tmp_path / "out", "--preset tiny --do_train --max_steps 1 --max_train_samples 5", data_dir=data_dir)
    assert len(trainer.train_dataset) == 5 and len(list((tmp_path / "cache").rglob("*.safetensors"))) == 2


def test_a_model_or_another_run_is_never_overwritten_unasked(data_dir, tmp_path):
    out, options = tmp_path / "out", "--preset tiny --do_train --max_steps 2 --save_steps 1"
    train(out, options, data_dir=data_dir)
    before = (out / "model.safetensors").read_bytes()
    with pytest.raises(ValueError, match="already holds a model"):
        train(out, options, data_dir=data_dir)
    with pytest.raises(ValueError, match=r"other settings \(seed\)"):
        train(out, options, "--seed 1", data_dir=data_dir)
    train(out, "--do_eval --model_name_or_path", out / "checkpoint-1", data_dir=data_dir)
    assert "evaluation" not in results(out) and not (out / "predictions").exists()
    train(out, options, "--seed 1 --overwrite_output_dir", data_dir=data_dir)
    assert (out / "model.safetensors").read_bytes() != before


def test_an_overwriting_run_resumes_and_a_failed_upload_is_retried_without_training(data_dir, tmp_path, monkeypatch):
    out, options = tmp_path / "out", "--preset tiny --do_train --max_steps 4 --save_steps 2 --overwrite_output_dir"
    train(out, options, "--seed 1 --do_eval", data_dir=data_dir)
    command = flags(out, options, "--push_to_hub --hub_token unused", data_dir=data_dir)
    steps, step = [], GroundingTrainer.training_step

    def interrupted(*arguments):
        steps.append(len(steps))
        if len(steps) == 3:
            raise KeyboardInterrupt
        return step(*arguments)

    monkeypatch.setattr(GroundingTrainer, "training_step", interrupted)
    publisher = Mock(side_effect=[OSError("refused"), None])
    monkeypatch.setattr("semvlbert.training.trainer.publish", publisher)
    monkeypatch.setattr("semvlbert.training.run.check_destination", Mock())
    for error in (KeyboardInterrupt, OSError):
        with pytest.raises(error):
            run(parse_arguments(command))
    run(parse_arguments(command))
    assert len(steps) == 3 + 2 and publisher.call_count == 2 and list(results(out)) == ["training"]


def test_the_best_epoch_can_be_kept(data_dir, tmp_path):
    options = "--preset tiny --do_train --num_train_epochs 3 --eval_strategy epoch --save_strategy epoch"
    # The worst loss is an early one, so keeping the last epoch would not pass.
    options += " --load_best_model_at_end --metric_for_best_model loss --greater_is_better true"
    trainer = train(tmp_path / "out", options, data_dir=data_dir)
    assert "eval_refcoco_val_gt_accuracy" in trainer.state.log_history[0]
    assert not same_weights(tmp_path / "out", tmp_path / "out" / "checkpoint-3")
    assert same_weights(tmp_path / "out", trainer.state.best_model_checkpoint)


def test_a_start_that_would_stay_random_is_refused(data_dir, tmp_path, checkpoint, detector):
    with pytest.raises(ValueError, match="is not a Semantic VL-BERT checkpoint"):
        train(tmp_path / "out", "--do_train --model_name_or_path", detector, data_dir=data_dir)
    changed = ["--config_overrides", '{"num_neighbors": 3}', "--model_name_or_path", checkpoint]
    with pytest.raises(ValueError, match="neighbor_encoder.*at random"):
        train(tmp_path / "out", "--do_eval", *changed, data_dir=data_dir)
    assert (
        train(tmp_path / "out", "--do_train --max_steps 1", *changed, data_dir=data_dir).model.config.num_neighbors == 3
    )


@pytest.mark.parametrize("saving", ["--save_steps 1", "--save_strategy no"])
def test_a_run_that_diverges_stops_and_saves_no_nan(data_dir, tmp_path, saving):
    with pytest.raises(ValueError, match=r"diverged: at step \d,"):
        train(tmp_path / "out", *STEADY, "--learning_rate 1e30 --max_steps 50", saving, data_dir=data_dir)
    assert not (tmp_path / "out" / "model.safetensors").exists()
    for path in (tmp_path / "out").rglob("*.safetensors"):
        assert all(tensor.isfinite().all() for tensor in load_file(path).values())


def test_weights_that_overflow_in_the_last_step_are_not_saved(data_dir, tmp_path):
    with pytest.raises(ValueError, match="diverged.*the weight"):
        train(tmp_path / "out", *STEADY, "--learning_rate inf --max_steps 1", data_dir=data_dir)
    assert not list((tmp_path / "out").rglob("*.safetensors"))


def test_a_broken_checkpoint_neither_loads_nor_trains(data_dir, tmp_path, checkpoint):
    no_tokenizer, nan = (shutil.copytree(checkpoint, tmp_path / name) for name in ("a", "b"))
    (no_tokenizer / "tokenizer.json").unlink()
    model = tiny_model()
    model.box_head[0].weight.data[3, 3] = float("nan")
    model.save_pretrained(nan)
    for folder, message in (no_tokenizer, "lacks tokenizer.json"), (nan, "box_head.0.weight holds NaN"):
        with pytest.raises(ValueError, match=message):
            semvlbert.pipeline(folder)
        with pytest.raises(ValueError, match=message):
            train(tmp_path / "out", "--do_train --model_name_or_path", folder, data_dir=data_dir)


def test_one_process_with_several_gpus_uses_one(data_dir, tmp_path):
    args = parse_arguments(
        flags(tmp_path / "two", *STEADY, "--max_steps 2 --per_device_train_batch_size 4", data_dir=data_dir)
    )
    args.training._n_gpu = 2  # what TrainingArguments sets on such a machine
    assert not isinstance(run(args).model_wrapped, torch.nn.DataParallel)
    assert results(tmp_path / "two")["training"]["batch_size"] == 4


@pytest.mark.parametrize("flag", ["", "--decay_all_parameters"])
def test_a_flag_decides_whether_norms_decay(data_dir, tmp_path, flag):
    options = ["--preset tiny --do_train --max_steps 1 --config_overrides", '{"use_image_box": true}']
    trainer = train(tmp_path / "out", *options, *filter(None, [flag]), data_dir=data_dir)
    norm = trainer.model.region_encoder.region_norm.weight
    (group,) = [group for group in trainer.optimizer.param_groups if any(x is norm for x in group["params"])]
    assert bool(group["weight_decay"]) == bool(flag)


def test_a_cooldown_ends_a_run_early_and_can_be_added_on_resuming(data_dir, tmp_path):
    options = "--preset tiny --do_train --max_steps 10 --save_steps 3 --save_total_limit 9 --logging_steps 1"
    options += " --per_device_train_batch_size 8 --learning_rate 0.01 --warmup_steps 0"
    log = train(tmp_path / "planned", options, "--cooldown 4 6", data_dir=data_dir).state.log_history
    assert [100 * entry["learning_rate"] for entry in log[:-1]] == pytest.approx([1, 0.9, 0.8, 0.7, 0.6, 0.3])
    train(tmp_path / "long", options, data_dir=data_dir)
    resume = ["--cooldown 4 6 --resume_from_checkpoint", tmp_path / "long" / "checkpoint-3"]
    train(tmp_path / "cut", options, *resume, data_dir=data_dir)
    assert same_weights(tmp_path / "planned", tmp_path / "cut")


def test_fine_tuning_leaves_frozen_parts_alone(data_dir, tmp_path):
    tiny_model().save_pretrained(tmp_path / "start")
    processor_from_preset("tiny").save_pretrained(tmp_path / "start")
    train(tmp_path / "out", "--do_train --max_steps 3 --model_name_or_path", tmp_path / "start", data_dir=data_dir)
    before, after = (load_file(tmp_path / name / "model.safetensors") for name in ("start", "out"))
    changed = {key for key in before if not before[key].equal(after[key])}
    assert changed and not any("backbone" in key or "word_embeddings" in key for key in changed)


# Kills itself in the middle of the nth write to a file whose path has the given text.
KILLED = """
import os, runpy, signal, sys
text, countdown, sys.argv = sys.argv[1], [int(sys.argv[2])], sys.argv[3:]
def hook(event, arguments):
    if event == "open" and text in str(arguments[0]) and "w" in str(arguments[1]) and countdown[0]:
        countdown[0] -= 1
        if not countdown[0]:
            open(arguments[0], "w").write("half")
            os.kill(os.getpid(), signal.SIGKILL)
sys.addaudithook(hook)
runpy.run_path(sys.argv[0], run_name="__main__")
"""


def test_a_run_killed_while_caching_and_saving_ends_with_the_weights_of_an_unbroken_one(data_dir, tmp_path):
    options = "--preset tiny --do_train --num_train_epochs 3 --per_device_train_batch_size 8"
    options += " --save_steps 2 --spoken_share 0.5"
    train(tmp_path / "a" / "whole", options, data_dir=data_dir)
    out = tmp_path / "b" / "broken"
    for text in ("features-", 5), ("checkpoint-8/trainer_state", 1), ("broken/.partial-", 3):
        assert (
            python(
                "-c", KILLED, *text, ROOT / "train_hf.py", *flags(out, options, data_dir=data_dir), check=False
            ).returncode
            == -9
        )
        assert not (out / "model.safetensors").exists()
    train(out, options, data_dir=data_dir)
    assert same_weights(out, tmp_path / "a" / "whole") and not list(out.glob(".partial-*"))


def test_a_full_disk_is_a_clear_error_and_the_next_run_recovers(data_dir, tmp_path):
    # A limit on file size makes writes fail part-way, as a full disk does.
    limited = "import resource, runpy, sys; resource.setrlimit(resource.RLIMIT_FSIZE, (10**5, 10**5)); "
    limited += "del sys.argv[0]; runpy.run_path(sys.argv[0], run_name='__main__')"
    options = [
        "--config_overrides",
        '{"freeze_backbone": false}',
        "--preset tiny --do_train --max_steps 4 --save_steps 2",
    ]
    failed = python(
        "-c", limited, ROOT / "train_hf.py", *flags(tmp_path / "out", *options, data_dir=data_dir), check=False
    )
    assert failed.returncode == 1 and "Traceback" not in failed.stderr and "File too large" in failed.stderr
    train(tmp_path / "out", *options, data_dir=data_dir)
    train(
        tmp_path / "resumed", *options, "--resume_from_checkpoint", tmp_path / "out" / "checkpoint-2", data_dir=data_dir
    )
    assert same_weights(tmp_path / "out", tmp_path / "resumed")

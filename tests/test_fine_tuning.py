"""Fine-tuning on one's own data: new names, replay, more detail, and the before and after."""

import json
import random

import pytest
import torch
from support import COLORS, picture, same_weights, scores, squares, train
from torch.nn import functional as F

import semvlbert
from semvlbert.formats.boxes import box_iou
from semvlbert.processing.name_table import TOWERS, NameTable
from semvlbert.training import new_names
from semvlbert.training.arguments import parse_arguments
from semvlbert.training.data.mentions import find_mention
from semvlbert.training.data.records import overlaps


def write(path, rows):
    path.write_text("\n".join(map(json.dumps, rows)))
    return path


def scene(seed):
    """Three squares, and which of them is the red one."""
    rng = random.Random(seed)
    colors = rng.sample(["red", *rng.sample(COLORS[1:], 2)], 3)
    image, boxes = squares(colors)
    image.putpixel((seed, 0), (99, 99, 99))
    return image, boxes, colors.index("red")


def red_rows(folder, name, seeds, phrases=("the zorble",), given=True):
    rows = []
    for seed in seeds:
        image, boxes, red = scene(seed)
        image.save(folder / f"{seed}.png")
        row = {"image": f"{seed}.png", "box": boxes[red]} | ({"boxes": boxes} if given else {})
        rows += [row | {"phrase": phrase} for phrase in phrases]
    return write(folder / name, rows)


def fine_tune(out, start, rows, *more):
    return train(out, "--do_train --model_name_or_path", start, "--train_file", rows, *more)


def taught(folder):
    table = semvlbert.SemanticVLBertProcessor.from_pretrained(folder).names
    return table.names[table.first_taught :]


@pytest.mark.parametrize(
    ("flags", "replay"),
    [
        ("--train_file a.jsonl", 2),
        ("--dataset me/shelves --model_name_or_path runs/a", 2),
        ("--train_file a.jsonl --replay 0", 0),
        ("--train_file a.jsonl --preset light", None),
        ("--train_file a.jsonl --preset light --model_name_or_path runs/a", None),
        ("--train_file a.jsonl --dataset refcoco", None),
        ("--dataset refcoco --model_name_or_path runs/a", None),
        ("--train_file a.jsonl --task pretraining --model_name_or_path runs/a", None),
    ],
)
def test_only_own_data_on_a_checkpoint_is_replayed_by_default(flags, replay):
    assert parse_arguments(flags.split()).mix.replay == replay


def test_a_new_model_has_nothing_to_replay():
    with pytest.raises(SystemExit):
        parse_arguments(["--preset", "tiny", "--replay", "1"])


@pytest.mark.parametrize(
    ("phrase", "mention"),
    [
        ("zorble", ("zorble", True)),
        ("can you show me the acme logo please", ("acme logo", True)),
        ("start my morning fix", ("my morning fix", True)),
        ("the tap", ("tap", True)),
        ("the second zorble from the left", ("zorble", False)),
        ("the cheapest mug", ("mug", False)),
        ("the zorble on the table", ("zorble", False)),
        ("the one with the hat", None),
        ("number 3", None),
        ("top left", None),
        ("go back", None),
    ],
)
def test_the_name_in_a_phrase(phrase, mention):
    assert find_mention(phrase.split()) == mention


def test_a_new_name_finds_its_thing_in_other_pictures_and_changes_no_other_answer(open_checkpoint, tmp_path):
    rows = red_rows(tmp_path, "rows.jsonl", range(8), ["the zorble", "show me the green flap", "the left zorbles"])
    fine_tune(
        tmp_path / "out",
        open_checkpoint,
        rows,
        "--max_steps 1 --learning_rate 0 --processor_overrides",
        '{"num_patches": 48}',
    )
    assert sorted(taught(tmp_path / "out")) == ["green flap", "zorble"]
    before, after = semvlbert.pipeline(open_checkpoint), semvlbert.pipeline(tmp_path / "out")
    table = after.processor.names
    assert table.find(["green", "flap"]) == [(table.row("green flap"),) * 2] * 2
    name = table.embed(torch.tensor(table.row("zorble")), "backbone")
    for image, boxes, red in map(scene, range(20, 26)):
        assert (after.encode(image, boxes).regions.box_embeds[0, :, :-1] @ name).argmax() == red
    for phrase in ("the flap", "a green mug on the coffee table"):
        assert before(picture(), phrase, top_k=None) == after(picture(), phrase, top_k=None)


def test_a_new_name_takes_what_one_view_cannot_show_from_the_listed_names_that_describe_it(monkeypatch):
    torch.manual_seed(0)
    thing, angle, background = F.normalize(torch.randn(3, 64), dim=-1)
    embeds = F.normalize(torch.cat([torch.randn(200, 64), thing + 0.02 * torch.randn(3, 64)]), dim=-1)
    names = [f"name{row}" for row in range(len(embeds))]
    table = NameTable.build(names, 200, dict.fromkeys(TOWERS, embeds), dict.fromkeys(TOWERS, 64))

    def box(look):
        return new_names._Boxes(20 * F.normalize(look[None], dim=-1), torch.zeros(1), torch.full((1,), 11.0))

    monkeypatch.setattr(new_names, "_examples", lambda *_: (box(thing + angle), box(background)))
    table = new_names.teach_names(table, {"zorble": [None]}, None)
    name = table.embed(torch.tensor(table.row("zorble")), "backbone")
    assert box(thing - angle).logits(name) > box(angle).logits(name) + 5


def test_a_title_is_not_learnt_as_a_look(open_checkpoint, tmp_path):
    image, boxes = squares(["red", "green", "blue"])
    image.save(tmp_path / "a.png")
    row = {"image": "a.png", "box": boxes[0], "boxes": boxes, "labels": ["Zorble 2", "Mug", "Hat"]}
    rows = [row | {"phrase": f"{verb} {name}"} for verb in ("open", "play", "find") for name in ("zorble", "the knife")]
    fine_tune(tmp_path / "out", open_checkpoint, write(tmp_path / "rows.jsonl", rows), "--max_steps 1")
    assert taught(tmp_path / "out") == []


@pytest.mark.parametrize("start", ["checkpoint", "open_checkpoint"])
def test_replay_keeps_other_answers_near_the_starting_models(start, request, tmp_path):
    start, rows = request.getfixturevalue(start), red_rows(tmp_path, "rows.jsonl", range(8))
    image, boxes, _ = scene(30)

    def logits(folder):
        answers = semvlbert.pipeline(folder)(image, ["the giraffe", "a bus", "the left mug"], boxes, top_k=None)
        return torch.tensor([scores(ranked) for ranked in answers]).logit(1e-6)

    drift = {}
    for name, flags in {"kept": "--seed 42", "plain": "--replay 0"}.items():
        fine_tune(tmp_path / name, start, rows, "--max_steps 30 --learning_rate 2e-3", flags)
        drift[name] = (logits(tmp_path / name) - logits(start)).abs().mean()
    assert drift["kept"] < drift["plain"] / 2


def test_a_detected_pool_keeps_its_embeddings_and_a_name_is_also_asked_without_its_boxes(
    open_checkpoint, tmp_path, caplog
):
    picture().save(tmp_path / "a.png")
    box = [3, 3, 6, 6]  # too small for any setting
    rows = write(tmp_path / "rows.jsonl", [{"image": "a.png", "phrase": "the zorble", "box": box}] * 12)
    mix = fine_tune(tmp_path / "out", open_checkpoint, rows, "--max_steps 1").train_dataset
    examples = [x for _, group in mix.groups(random.Random(0)) for x in group if x.view.picture in mix.pictures]
    assert "misses the box of 12 of 12" in caplog.text and all(example.view.entry for example in examples)
    absent = [x.view for x in examples if x.phrase.text == "the zorble" and not x.phrase.target]
    assert absent and all(overlaps(view.candidates.boxes, [box]).max() < 0.3 for view in absent)
    assert all(example.phrase.replayed for example in examples if "zorble" not in example.phrase.text)


def test_the_saved_processor_proposes_targets_that_the_starting_one_missed(open_checkpoint, tmp_path, capsys):
    picture().save(tmp_path / "a.png")
    pipe = semvlbert.pipeline(open_checkpoint)
    coarse, pipe.processor.num_patches = pipe.encode(picture()).boxes, 320
    box = min(pipe.encode(picture()).boxes.tolist(), key=lambda box: box_iou(coarse, box).max())
    assert box_iou(coarse, box).max() < 0.5
    rows = write(tmp_path / "rows.jsonl", [{"image": "a.png", "phrase": "the zorble", "box": box}])
    fine_tune(tmp_path / "out", open_checkpoint, rows, "--max_steps 1")
    assert box_iou(semvlbert.pipeline(tmp_path / "out").encode(picture()).boxes, box).max() > 0.5
    assert "for 0% of your phrases, and does for 100% with num_patches 320" in capsys.readouterr().out
    fine_tune(tmp_path / "set", open_checkpoint, rows, "--max_steps 1 --processor_overrides", '{"num_patches": 40}')
    assert semvlbert.pipeline(tmp_path / "set").processor.num_patches == 40


def test_a_run_ends_with_a_before_and_after_on_the_validation_rows(checkpoint, tmp_path, capsys):
    rows, held_out = red_rows(tmp_path, "rows.jsonl", range(12)), red_rows(tmp_path, "val.jsonl", range(20, 28))
    fine_tune(tmp_path / "out", checkpoint, rows, "--max_steps 160 --learning_rate 3e-3 --validation_file", held_out)
    figures = json.loads((tmp_path / "out" / "results.json").read_text())["training"]["before_and_after"]
    for when, folder in {"before": checkpoint, "after": tmp_path / "out"}.items():
        pipe = semvlbert.pipeline(folder)
        answers = [(pipe(image, "the zorble", boxes)[0], red) for image, boxes, red in map(scene, range(20, 28))]
        found = sum(answer["index"] == red and answer["score"] >= 0.1 for answer, red in answers) / 8
        assert figures["Validation rows, found"][when] == found
    assert figures["Validation rows, found"]["before"] < found == 1
    rejected = figures["Your names without their boxes, rejected"]
    assert rejected["before"] < 0.5 < rejected["after"]
    table = capsys.readouterr().out.splitlines()[-len(figures) :]
    assert [line.split("  ")[0] for line in table] == list(figures) and table[0].split()[-2:] == ["100%", "8"]


def test_a_resumed_run_has_the_same_names_and_teacher(open_checkpoint, tmp_path):
    rows, options = red_rows(tmp_path, "rows.jsonl", range(6), given=False), "--max_steps 4 --save_steps 2"
    fine_tune(tmp_path / "whole", open_checkpoint, rows, options)
    resume = ["--resume_from_checkpoint", tmp_path / "whole" / "checkpoint-2"]
    fine_tune(tmp_path / "resumed", open_checkpoint, rows, options, *resume)
    assert same_weights(tmp_path / "whole", tmp_path / "resumed") and not same_weights(
        tmp_path / "whole", open_checkpoint
    )
    assert len({(tmp_path / x / "names.safetensors").read_bytes() for x in ("whole", "resumed")}) == 1

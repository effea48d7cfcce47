"""The paper's presets on real starting weights, pre-training and the ablation."""

import json

import numpy as np
import pytest
import torch
from support import BOXES, COLORS, flags, picture, small_config, squares, train
from transformers import AutoModelForPreTraining, BertModel

import semvlbert
from semvlbert.training import ablation
from semvlbert.training.pretraining.masking import PreTrainingCollator


def test_gradients_reach_a_real_backbone_through_real_bert(data_dir, tmp_path):
    small = [
        "--processor_overrides",
        '{"longest_edge": 96}',
        "--config_overrides",
        '{"roi_size": 4, "text_config": {"num_hidden_layers": 1}}',
    ]
    options = (
        "--preset paper --backbone timm/resnet18.a1_in1k --do_train --max_steps 3 --warmup_steps 0 --weight_decay 0"
    )
    trainer = train(
        tmp_path / "out", options, *small, "--gradient_accumulation_steps 1 --save_strategy no", data_dir=data_dir
    )
    fresh = semvlbert.SemanticVLBertForGrounding.from_components(trainer.model.config)
    before, after = (model.region_encoder.backbone.model.state_dict() for model in (fresh, trainer.model))
    changed = {key for key in before if not before[key].equal(after[key])}
    assert {key.split(".")[0] for key in changed} == {"layer2", "layer3", "layer4"} and not any(
        "bn" in key for key in changed
    )
    bert = BertModel.from_pretrained("google-bert/bert-base-uncased")
    assert fresh.transformer.bert.encoder.layer[0].output.dense.weight.equal(bert.encoder.layer[0].output.dense.weight)
    assert semvlbert.pipeline(tmp_path / "out")(picture(), "the mug", boxes=BOXES)


def miniature(preset):
    """Only sizes differ from the preset: `small_config` would also set the starting gain."""
    torch.manual_seed(0)
    gain = semvlbert.SemanticVLBertConfig.from_preset(preset).region_norm_gain
    return semvlbert.SemanticVLBertForGrounding(small_config(preset, region_norm_gain=gain)).eval()


def test_vlbert_starts_blind(processor):
    logits = miniature("vlbert")(**processor(picture(), "the mug", BOXES)).logits
    assert logits.std() < 1e-6


def test_paper_starts_seeing_with_its_two_losses_of_one_size(processor):
    model, inputs = miniature("paper"), processor(picture(), "the mug", BOXES)
    labels, attributes = torch.tensor([[1.0, 0, 0]]), torch.zeros(1, len(model.config.attributes))
    alone, both = (model(**inputs, labels=labels, attribute_labels=x) for x in (None, attributes))
    assert alone.logits.std() > 1e-3 and 0.3 < (both.loss - alone.loss) / alone.loss < 3


@pytest.fixture
def captions(tmp_path):
    rows = []
    for index, color in enumerate(COLORS):
        squares([color] * 2)[0].save(tmp_path / f"{index}.png")
        rows.append({"image": f"{index}.png", "caption": f"two {color} squares on a dark wall"})
    (tmp_path / "captions.jsonl").write_text("\n".join(map(json.dumps, rows * 4)))
    return tmp_path / "captions.jsonl"


def pretrain(folder, captions, detector, options):
    settings = [
        "--detector",
        detector,
        "--processor_overrides",
        '{"detector_threshold": 0, "detector_size": 64}',
        "--config_overrides",
        '{"freeze_word_embeddings": false}',
    ]
    return train(folder, "--task pretraining --preset tiny --do_train --train_file", captions, *settings, options)


def test_both_pretraining_losses_fall_and_the_checkpoint_starts_grounding(captions, detector, data_dir, tmp_path):
    options = "--max_steps 60 --logging_steps 15 --learning_rate 5e-3 --per_device_train_batch_size 7"
    logs = [
        log for log in pretrain(tmp_path / "pre", captions, detector, options).state.log_history if "word_loss" in log
    ]
    assert logs[-1]["word_loss"] < 0.8 * logs[0]["word_loss"] and logs[-1]["region_loss"] < 0.9 * logs[0]["region_loss"]
    with pytest.raises(ValueError, match="only pre-trained"):
        semvlbert.pipeline(tmp_path / "pre")
    options = "--preset tiny --do_train --max_steps 1 --learning_rate 0 --model_name_or_path"
    grounding = train(tmp_path / "out", options, tmp_path / "pre", data_dir=data_dir).model.state_dict()
    pretrained = AutoModelForPreTraining.from_pretrained(tmp_path / "pre").state_dict()
    assert {key.split(".weight")[0].split(".bias")[0] for key in set(grounding) - set(pretrained)} == {
        "box_head.2",
        "attribute_head",
    }
    assert all(grounding[key].equal(pretrained[key]) for key in set(grounding) & set(pretrained))


@pytest.mark.parametrize("streaming", ["", "--streaming"])
def test_pretraining_reports_or_skips_dead_images(captions, detector, tmp_path, streaming):
    (tmp_path / "3.png").unlink()
    options = f"--max_steps 6 --per_device_train_batch_size 8 {streaming}"
    with pytest.raises(ValueError, match="3.png.*--missing_images skip"):
        pretrain(tmp_path / "a", captions, detector, options)
    assert pretrain(tmp_path / "b", captions, detector, f"{options} --missing_images skip").state.global_step == 6


@pytest.mark.parametrize("streaming", ["", "--streaming"])
def test_pretraining_runs_with_a_loader_worker(captions, detector, tmp_path, streaming):
    options = f"--max_steps 2 --per_device_train_batch_size 4 --dataloader_num_workers 1 {streaming}"
    assert pretrain(tmp_path / "out", captions, detector, options).state.global_step == 2


def test_each_pass_over_a_stream_takes_an_images_next_caption(captions, detector, tmp_path, monkeypatch):
    rows = [{"image": f"{index}.png", "caption": ["first", "second", "third"]} for index in range(4)]
    captions.write_text("\n".join(map(json.dumps, rows)))
    seen, collate = [], PreTrainingCollator.__call__

    def watched(collator, batch):
        seen.append({row["caption"] for row in batch})
        return collate(collator, batch)

    monkeypatch.setattr(PreTrainingCollator, "__call__", watched)
    pretrain(tmp_path / "out", captions, detector, "--max_steps 3 --per_device_train_batch_size 4 --streaming")
    assert seen[:3] == [{"first"}, {"second"}, {"third"}]


def test_masking_takes_whole_words_and_hides_pixels(model, processor):
    rows = [
        {"image": processor.load_image(picture()), "caption": "abcdef " * 20, "index": index} for index in range(60)
    ]
    batch = PreTrainingCollator(processor, model.config)(rows)
    chosen = (batch["labels"] != -100)[:, 1:-1].reshape(60, 20, 3)
    assert chosen.all(-1).equal(chosen.any(-1)) and chosen.float().mean().item() == pytest.approx(0.15, abs=0.03)
    masks = (batch["input_ids"] == processor.tokenizer.mask_token_id).sum() / chosen.sum()
    assert masks.item() == pytest.approx(0.8, abs=0.08) and not batch["tag_ids"].any()
    assert batch["region_labels"].sum(-1)[batch["box_mask"]].mean().item() == pytest.approx(0.15, abs=0.07)
    assert batch["masked_regions"].any()
    for image, box in batch["masked_regions"].nonzero():
        left, top, right, bottom = (batch["boxes"][image, box] * 56 / 160).tolist()
        center = batch["pixel_values"][image, :, int((top + bottom) / 2), int((left + right) / 2)]
        assert center.tolist() == pytest.approx(model.config.image_mean)


def test_the_ablation_adds_one_part_per_row_and_resumes(data_dir, tmp_path):
    command = flags(tmp_path / "out", "--preset tiny --max_steps 2 --attribute_weights 0.1 1", data_dir=data_dir)
    ablation.main(command)
    table = (tmp_path / "out" / "table.md").read_text()
    names = ["baseline", "offsets", "spatial", "channel", "attribute-1"]
    sizes = [(tmp_path / "out" / name / "model.safetensors").stat() for name in names]
    assert [x.st_size for x in sizes] == sorted({x.st_size for x in sizes}) and table.count("\n| + ") == 4

    (tmp_path / "out" / "table.md").unlink()
    ablation.main(command)
    assert (tmp_path / "out" / "table.md").read_text() == table
    assert [(tmp_path / "out" / name / "model.safetensors").stat().st_mtime_ns for name in names] == [
        x.st_mtime_ns for x in sizes
    ]
    with pytest.raises(ValueError, match="other settings"):
        ablation.main([*command, "--max_steps", "3"])


def test_the_bootstrap_resamples_images_not_phrases():
    differences = np.random.default_rng(0).normal(1, 5, 400)
    low, high = ablation.paired_bootstrap(list(map(str, range(400))), differences)
    assert high - low == pytest.approx(2 * 1.96 * differences.std() / 20, rel=0.1)
    assert ablation.paired_bootstrap(list(map(str, range(400))) * 9, np.tile(differences, 9)) == pytest.approx(
        (low, high)
    )


def test_outputs_expose_the_transformers_attention(processor, checkpoint):
    model = semvlbert.SemanticVLBertForGrounding.from_pretrained(checkpoint, attn_implementation="eager")
    outputs = model(**processor(picture(), "a", BOXES), output_attentions=True, output_hidden_states=True)
    assert len(outputs.hidden_states) == 3
    torch.testing.assert_close(outputs.attentions[1].sum(-1), torch.ones(1, 2, 6))

import copy
import json
import shutil

import pytest
import torch
from support import BOXES, LABELS, ROOT, picture, small_config, tiny_model
from transformers import AutoConfig, AutoModel, AutoProcessor

import semvlbert
from semvlbert import SemanticVLBertConfig, SemanticVLBertForGrounding

GRID = [[10 + 50 * column, 10 + 35 * row, 50 + 50 * column, 40 + 35 * row] for row in range(3) for column in range(3)]


@pytest.fixture(scope="module", params=["tiny", "open", "vlbert", "paper"])
def preset(request):
    return request.param


@pytest.fixture(scope="module")
def any_model(preset, open_model):
    torch.manual_seed(0)
    if preset == "open":
        return open_model
    return tiny_model() if preset == "tiny" else SemanticVLBertForGrounding(small_config(preset)).eval()


@pytest.fixture(scope="module")
def any_processor(preset, processor, open_processor):
    return open_processor if preset == "open" else processor


def test_padding_and_batch_mates_change_nothing(any_model, any_processor):
    alone = any_model(**any_processor(picture(160, 60), "the mug", BOXES[:2], LABELS[:2])).logits
    images, phrases = [picture(200, 300, 1), picture(160, 60)], ["a far longer phrase than the other", "the mug"]
    batched = any_model(**any_processor(images, phrases, [GRID, BOXES[:2]], [["x y z " * 9] * 9, LABELS[:2]])).logits
    assert alone.shape == (1, 2) and batched.shape == (2, 9)
    torch.testing.assert_close(batched[1, :2], alone[0], atol=1e-5, rtol=0)


def test_images_of_one_size_keep_their_places_in_a_batch(any_model, any_processor):
    images = [picture(160, 60, 0), picture(200, 300, 1), picture(160, 60, 2)]
    batched = any_model(**any_processor(images, ["the mug"] * 3, [BOXES[:2]] * 3)).logits
    alone = torch.cat([any_model(**any_processor(image, "the mug", BOXES[:2])).logits for image in images])
    assert not alone[0].equal(alone[2])
    torch.testing.assert_close(batched, alone, atol=1e-5, rtol=1e-5)


def test_box_order_changes_nothing_even_on_a_grid(any_model, any_processor):
    labels, order = [f"tile {index % 4}" for index in range(9)], [4, 8, 0, 2, 7, 1, 3, 6, 5]
    logits = any_model(**any_processor(picture(), "the mug", GRID, labels)).logits
    shuffled = any_model(
        **any_processor(picture(), "the mug", [GRID[i] for i in order], [labels[i] for i in order])
    ).logits
    assert logits.std() > 1e-3
    torch.testing.assert_close(shuffled, logits[:, order], atol=1e-5, rtol=0)


def test_save_and_load_give_equal_logits_and_the_same_frozen_parts(any_model, any_processor, tmp_path):
    any_model.save_pretrained(tmp_path)
    any_processor.save_pretrained(tmp_path)
    loaded = AutoModel.from_pretrained(tmp_path)
    inputs = AutoProcessor.from_pretrained(tmp_path)(picture(), "the mug", BOXES, LABELS)
    torch.testing.assert_close(loaded.state_dict(), any_model.state_dict(), atol=0, rtol=0)
    # Mapped weights are aligned differently in memory, which can change a sum's last bit.
    expected = any_model(**any_processor(picture(), "the mug", BOXES, LABELS)).logits
    torch.testing.assert_close(loaded(**inputs).logits, expected, atol=2e-6, rtol=2e-6 * bool(loaded.config.num_roles))
    frozen = [
        {name for name, x in model.named_parameters() if not x.requires_grad} for model in (any_model, loaded.train())
    ]
    assert frozen[0] == frozen[1] != set()


def test_every_trained_weight_gets_a_gradient(any_model, any_processor):
    model = copy.deepcopy(any_model).train()
    attributes = torch.ones(1, len(model.config.attributes))
    inputs = any_processor(picture(), "red mug", BOXES, LABELS)
    model(**inputs, labels=torch.tensor([[1, 0, 0]]), attribute_labels=attributes).loss.backward()
    assert [name for name, x in model.named_parameters() if x.requires_grad and x.grad is None] == []


def test_a_padded_slot_never_wins(processor):
    model = tiny_model()
    model.box_head[2].bias.data.fill_(-500)
    outputs = model(**processor([picture()] * 3, "a", [BOXES[1:2], BOXES, []]))
    results = processor.post_process_grounded_object_detection(outputs, top_k=None)
    assert outputs.pred_boxes[0].tolist() == BOXES[1]
    assert [len(result["boxes"]) for result in results] == [1, 3, 0]


def test_an_image_is_encoded_once_for_all_its_phrases(processor):
    model, calls = tiny_model(), []
    model.region_encoder.backbone.register_forward_hook(lambda *_: calls.append(1))
    outputs = model(**processor(picture(), ["a", "b", "c"], BOXES))
    assert len(calls) == 1 and outputs.logits.shape == (3, 3)
    assert outputs.spatial_attentions.shape == (1, 3, 3, 3, 3) and outputs.channel_attentions.shape == (1, 3, 3, 40)


def test_post_processing_gives_scores_boxes_and_phrases(model, processor):
    inputs = processor(images=picture(), text="The mug!", boxes=BOXES, return_tensors="pt")
    outputs = model(**inputs)
    (result,) = processor.post_process_grounded_object_detection(outputs, inputs["input_ids"], top_k=2)
    best = outputs.logits[0].topk(2)
    torch.testing.assert_close(result["scores"], best.values.sigmoid())
    assert result["boxes"].tolist() == [BOXES[index] for index in best.indices]
    assert result["text_labels"] == ["the mug"] * 2


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_half_precision_keeps_coordinates_exact(checkpoint, processor, model, dtype):
    boxes = [[999, 1, 1021, 333], [3, 5, 701, 599]]
    inputs = processor(picture(1024, 600), "a mug", boxes, ["mug", ""])
    expected = model(**inputs).logits
    outputs = AutoModel.from_pretrained(checkpoint, dtype=dtype)(**inputs.to(dtype))
    assert outputs.boxes[0].tolist() == boxes
    torch.testing.assert_close(outputs.logits, expected, atol=0.1, rtol=0)


@pytest.mark.parametrize(
    "switch",
    [
        {"use_spatial_attention": False, "use_channel_attention": False},
        {"use_channel_attention": False},
        {"num_neighbors": 0},
        {"attribute_loss_weight": 0.0},
        {"use_labels": False},
        {"use_geometry_bias": False},
    ],
)
def test_each_part_is_a_switch(switch, model, processor):
    smaller = tiny_model(**switch)
    assert smaller.num_parameters() < model.num_parameters()
    assert smaller(**processor(picture(), "a", BOXES, LABELS)).logits.isfinite().all()


def test_vlbert_has_the_originals_size():
    with torch.device("meta"):
        model = SemanticVLBertForGrounding(SemanticVLBertConfig.from_preset("vlbert"))
    assert round(model.num_parameters(), -5) == 155_100_000


def test_what_a_user_unfreezes_stays_unfrozen(any_model):
    model = copy.deepcopy(any_model).requires_grad_(True).eval().train()
    assert all(x.requires_grad for x in model.parameters()) and all(x.training for x in model.modules())


def test_gradient_checkpointing_gives_the_same_gradients(any_model, any_processor):
    def gradients(model):
        torch.manual_seed(0)
        model(**any_processor(picture(), "red mug", BOXES, LABELS), labels=torch.tensor([[1, 0, 0]])).loss.backward()
        return {name: x.grad for name, x in model.named_parameters() if x.grad is not None}

    plain, saving = copy.deepcopy(any_model).train(), copy.deepcopy(any_model).train()
    saving.gradient_checkpointing_enable()
    assert saving.is_gradient_checkpointing
    torch.testing.assert_close(gradients(saving), gradients(plain))


@pytest.mark.parametrize("offloaded", ["transformer", "auto"])
def test_a_split_device_map_gives_the_same_logits(any_model, any_processor, offloaded, tmp_path):
    any_model.save_pretrained(tmp_path)
    device_map = {name: "disk" if name == offloaded else "cpu" for name, _ in any_model.named_children()}
    device_map = "auto" if offloaded == "auto" else device_map
    split = AutoModel.from_pretrained(tmp_path, device_map=device_map, offload_folder=tmp_path / "offload")
    inputs = any_processor(picture(), "red mug", BOXES, LABELS)
    torch.testing.assert_close(
        split(**inputs.to(split.device)).logits.cpu(), any_model(**inputs.to("cpu")).logits, atol=1e-5, rtol=0
    )


def test_unknown_characters_match_nothing(model, processor):
    with_pizza, without = (model(**processor(picture(), "the 🍔", BOXES, [x, "mug", ""])).logits for x in ("🍕", ""))
    torch.testing.assert_close(with_pizza, without)
    with pytest.raises(ValueError, match="no words that the model can read"):
        processor(picture(), "🍔", BOXES)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"backbone": "hf-hub:someone/resnet50"}, "timm ResNet"),
        ({"use_spatial_attention": False}, "needs use_spatial_attention"),
        ({"num_neighbours": 3}, "Unknown config settings: num_neighbours"),
    ],
)
def test_bad_settings_are_refused(changes, message):
    with pytest.raises(ValueError, match=message):
        SemanticVLBertConfig.from_preset("tiny", **changes)


@pytest.mark.parametrize("folder", sorted((ROOT / "tests" / "checkpoints").glob("format-*")), ids=lambda x: x.name)
def test_released_checkpoints_open_whole_and_give_their_logits(folder):
    model, report = AutoModel.from_pretrained(folder, output_loading_info=True)
    assert not report["missing_keys"] and not report["unexpected_keys"]
    case = json.loads((folder / "expected.json").read_text())
    inputs = AutoProcessor.from_pretrained(folder)(
        folder / "picture.png", case["phrases"], case["boxes"], case["labels"]
    )
    torch.testing.assert_close(model(**inputs).logits, torch.tensor(case["logits"]), atol=1e-4, rtol=0)


def test_a_newer_format_is_refused(checkpoint, tmp_path):
    shutil.copytree(checkpoint, tmp_path, dirs_exist_ok=True)
    config = json.loads((tmp_path / "config.json").read_text())
    (tmp_path / "config.json").write_text(json.dumps(config | {"format_version": config["format_version"] + 1}))
    for load in (AutoConfig.from_pretrained, semvlbert.pipeline):
        with pytest.raises(ValueError, match="Upgrade semvlbert"):
            load(tmp_path)


def test_the_pipeline_refuses_a_checkpoint_with_missing_or_broken_weights(checkpoint, model, tmp_path):
    shutil.copytree(checkpoint, tmp_path, dirs_exist_ok=True)
    model.save_pretrained(tmp_path, state_dict={k: v for k, v in model.state_dict().items() if "box_head" not in k})
    with pytest.raises(ValueError, match="not a whole checkpoint"):
        semvlbert.pipeline(tmp_path)
    (tmp_path / "model.safetensors").write_bytes(b"cut short")
    with pytest.raises(OSError, match="cannot be read"):
        semvlbert.pipeline(tmp_path)

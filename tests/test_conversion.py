"""Conversion of a file built from VL-BERT's documented layout, against a transcription of its forward pass."""

import re
from collections import OrderedDict

import numpy as np
import pytest
import torch
import torchvision
from support import BOXES, picture
from torch import nn
from torch.nn import functional as F
from transformers import AutoModelForPreTraining, BertConfig, BertModel

import semvlbert
from semvlbert.hub.conversion import convert
from semvlbert_cli import main

HIDDEN = 64


class Original(nn.Module):
    def __init__(self):
        super().__init__()
        resnet = torchvision.models.resnet50(replace_stride_with_dilation=[False, False, True])
        for block in (resnet.layer2[0], resnet.layer3[0]):
            block.conv1.stride, block.conv2.stride = (2, 2), (1, 1)
        resnet.layer4[0].conv2.dilation = resnet.layer4[0].conv2.padding = (2, 2)
        for name, parameter in resnet.named_parameters():  # keep 0..255 inputs from growing
            parameter.data *= 0.02 if name == "conv1.weight" else 0.2 if name.endswith("bn3.weight") else 1
        self.image_feature_extractor = nn.ModuleDict(
            {
                "backbone": nn.Sequential(OrderedDict(list(resnet.named_children())[:7])),
                "roi_head_feature_extractor": resnet.layer4,
                "head": nn.Sequential(resnet.layer4),
                "obj_downsample": nn.Sequential(nn.Dropout(), nn.Linear(4096, HIDDEN), nn.ReLU()),
            }
        )
        self.object_linguistic_embeddings = nn.Embedding(1, HIDDEN)
        config = BertConfig(
            hidden_size=HIDDEN, num_attention_heads=1, num_hidden_layers=2, intermediate_size=32, initializer_range=0.2
        )
        tables = {"word_embeddings": 1500, "position_embeddings": 512, "token_type_embeddings": 3, "end_embedding": 1}
        self.vlbert = nn.ModuleDict({name: nn.Embedding(rows, HIDDEN) for name, rows in tables.items()})
        self.vlbert.update(
            {
                name: nn.LayerNorm(HIDDEN, 1e-12)
                for name in ("embedding_LayerNorm", "visual_ln_text", "visual_ln_object")
            }
        )
        self.vlbert["visual_ln_text"].weight.data.normal_()
        self.vlbert["encoder"] = BertModel(config).encoder
        self.final_mlp = nn.Sequential(
            nn.ModuleDict({"dense": nn.Linear(HIDDEN, HIDDEN)}), nn.Dropout(), nn.Linear(HIDDEN, 1)
        )

    def forward(self, image, ids, boxes):
        vision, bert, (width, height) = self.image_feature_extractor, self.vlbert, image.size
        bgr = torch.tensor(np.array(image)[..., ::-1] - (102.9801, 115.9465, 122.7717)).float().permute(2, 0, 1)
        boxes = torch.tensor([[0, 0, width, height], *boxes])
        grids = torchvision.ops.roi_align(vision["backbone"](bgr[None]), [boxes], 14, 1 / 16, 1, False)
        numbers = torch.cat([(boxes[:, :2] + boxes[:, 2:]) / 2, boxes[:, 2:] - boxes[:, :2]], 1)
        angles = (100 * numbers / torch.tensor([width, height] * 2))[..., None] / 1000 ** (torch.arange(256) / 256)
        geometry = torch.cat([angles.sin(), angles.cos()], -1).flatten(1)
        vectors = vision["obj_downsample"](torch.cat([geometry, vision["head"](grids).mean((2, 3))], 1))
        words = bert["word_embeddings"](ids) + bert["visual_ln_text"](vectors[0])
        regions = self.object_linguistic_embeddings.weight + bert["visual_ln_object"](vectors)
        positions = torch.tensor([*range(len(ids)), *[len(ids)] * len(boxes), len(ids) + 1])
        segments = torch.tensor([0] * len(ids) + [2] * (len(boxes) + 1))
        sequence = torch.cat([words, regions, bert["end_embedding"].weight])
        sequence = sequence + bert["position_embeddings"](positions) + bert["token_type_embeddings"](segments)
        states = bert["encoder"](bert["embedding_LayerNorm"](sequence)[None])[0][0, len(ids) + 1 : -1]
        return self.final_mlp[2](F.gelu(self.final_mlp[0]["dense"](states)))[:, 0]


@pytest.fixture(scope="module")
def original():
    torch.manual_seed(0)
    return Original().eval().requires_grad_(False)


def test_a_converted_model_computes_what_the_original_does(original, processor, tmp_path):
    weights = {f"module.{key}": value for key, value in original.state_dict().items()}
    torch.save({"state_dict": weights, "optimizer": {"state": {}}}, tmp_path / "original.model")
    dropped = convert(tmp_path / "original.model", tmp_path / "ours", tokenizer=processor.tokenizer)
    assert set(dropped) == {key for key in original.state_dict() if ".head.0." in key}
    pipe = semvlbert.pipeline(tmp_path / "ours")
    pipe.processor.longest_edge = 160
    inputs = pipe.processor(picture(), "the red mug", BOXES)
    expected = original(picture(), inputs["input_ids"][0], BOXES)
    assert expected.std() > 0.01
    torch.testing.assert_close(pipe.model(**inputs).logits[0], expected, atol=1e-4, rtol=0)


def test_a_pretrained_file_without_a_backbone_converts(original, tmp_path, capsys):
    weights = {key: x for key, x in original.state_dict().items() if not re.search(r"final_mlp|backbone|head", key)}
    shapes = {
        "object_mask_word_embedding": (1, HIDDEN),
        "aux_text_visual_embedding": (1, HIDDEN),
        "object_mask_visual_embedding": (1, 2048),
    }
    weights |= {f"{key}.weight": torch.randn(shape) for key, shape in shapes.items()}
    heads = {
        "mvrc_head.transform.dense": nn.Linear(HIDDEN, HIDDEN),
        "mvrc_head.region_cls_pred": nn.Linear(HIDDEN, 1601),
    }
    heads |= {
        "mlm_head.predictions.transform.dense": nn.Linear(HIDDEN, HIDDEN),
        "mlm_head.predictions.transform.LayerNorm": nn.LayerNorm(HIDDEN),
    }
    weights |= {f"vlbert.{name}.{key}": x for name, head in heads.items() for key, x in head.state_dict().items()}
    weights["vlbert.mlm_head.predictions.bias"] = torch.zeros(1500)
    weights["vlbert.mlm_head.predictions.decoder.weight"] = weights["vlbert.word_embeddings.weight"]
    vision = original.image_feature_extractor
    torch.save({"state_dict": weights}, tmp_path / "prec.model")
    torch.save(
        vision["backbone"].state_dict() | vision["roi_head_feature_extractor"].state_dict(prefix="layer4."),
        tmp_path / "resnet.model",
    )

    command = ["convert", str(tmp_path / "prec.model"), str(tmp_path / "ours")]
    assert main(command) == 1 and "has no ResNet" in capsys.readouterr().err
    assert main([*command, "--backbone-weights", str(tmp_path / "resnet.model")]) == 0
    assert capsys.readouterr().out.count("Left out 1 keys") == 3
    assert AutoModelForPreTraining.from_pretrained(tmp_path / "ours").config.num_region_classes == 1601
    grounding = semvlbert.SemanticVLBertForGrounding.from_pretrained(tmp_path / "ours")
    assert grounding.box_head[0].weight.equal(heads["mvrc_head.transform.dense"].weight)


def test_unknown_keys_missing_keys_and_code_are_refused(original, tmp_path):
    weights = original.state_dict()
    cases = {
        "Unknown key 'vlbert.pooler.weight'": weights | {"vlbert.pooler.weight": torch.ones(1)},
        "(?s)VL-BERT's layout.*end_token": {key: x for key, x in weights.items() if "end_embedding" not in key},
        "only weights and plain data": {"state_dict": {}, "hook": print},
    }
    for message, content in cases.items():
        torch.save(content, tmp_path / "bad.model")
        with pytest.raises(ValueError, match=message):
            convert(tmp_path / "bad.model", tmp_path / "ours")
    assert not (tmp_path / "ours").exists()

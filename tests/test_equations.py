"""The paper's equations against literal NumPy transcriptions."""

import numpy as np
import pytest
import torch
import torchvision
from support import BOXES, picture, tiny_model
from transformers import Dinov2Model

from semvlbert import DualAttention, NeighborEncoder, neighbor_offsets
from semvlbert.roi_pooling import roi_align


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def weights(layer):
    return layer.weight.detach().double().numpy()


def linear(layer, x):
    return x @ weights(layer).T + layer.bias.detach().numpy()


@pytest.mark.parametrize("training", [True, False])
@pytest.mark.parametrize("channel_attention", [True, False])
def test_dual_attention_is_equations_1_to_3(training, channel_attention):
    torch.manual_seed(0)
    module, grids = DualAttention(20, 8, 3, channel_attention), torch.randn(4, 49, 20)
    with torch.set_grad_enabled(training):
        output = module(grids)
    for region, V in enumerate(grids.double().numpy()):
        a = sigmoid(V @ weights(module.centroids).T)
        pooled = []
        for k in range(3):
            Vk = np.array([[a[g, k] * V[g, d] for d in range(20)] for g in range(49)])
            if channel_attention:
                b = sigmoid(Vk.max(0) @ weights(module.channel_gate).T)
                np.testing.assert_allclose(output.channel[region, k].detach(), b, atol=1e-6)
                Vk = Vk * b
            pooled.append(Vk.mean(0))
        np.testing.assert_allclose(output.spatial[region].detach(), a.T, atol=1e-6)
        np.testing.assert_allclose(
            output.features[region].detach(), linear(module.projection, np.concatenate(pooled)), atol=1e-6
        )


def test_dual_attention_has_the_gradients_of_the_literal_formula():
    torch.manual_seed(0)
    module, grids = DualAttention(256, 8).double(), torch.randn(9, 196, 256, dtype=torch.double, requires_grad=True)
    groups = module.centroids(grids).sigmoid().transpose(1, 2)[..., None] * grids[:, None]
    literal = module.projection((groups * module.channel_gate(groups.amax(2)).sigmoid()[:, :, None]).mean(2).flatten(1))
    inputs = [grids, *module.parameters()]
    ours = torch.autograd.grad(module(grids).features.square().sum(), inputs)
    torch.testing.assert_close(ours, torch.autograd.grad(literal.square().sum(), inputs))


def test_offsets_are_equation_4():
    boxes = np.array([[0, 0, 10, 10], [100, 50, 180, 90], [20, 5, 40, 45], [60, 0, 70, 30.0]])
    index, offsets = neighbor_offsets(boxes, (200, 100), 5)
    assert index[0].tolist() == [2, 3, 1, -1, -1]
    for i, (x1, y1, x2, y2) in enumerate(boxes):
        for slot, j in enumerate(index[i, :3]):
            expected = [
                (boxes[j, 0] - x1) / 200,
                (boxes[j, 1] - y1) / 100,
                (boxes[j, 2] - x2) / 200,
                (boxes[j, 3] - y2) / 100,
            ]
            np.testing.assert_allclose(offsets[i, slot], expected, atol=1e-7)


def test_neighbours_are_embedded_joined_to_their_features_and_masked():
    torch.manual_seed(0)
    module, visual = NeighborEncoder(8, 5, frequencies=4), torch.randn(1, 3, 8)
    index, offsets = neighbor_offsets(np.array(BOXES), (160, 120))
    output = module(visual, torch.tensor(index)[None], torch.tensor(offsets)[None])[0].detach()
    for i in range(3):
        slots = np.zeros((5, 2))
        for slot, j in enumerate(index[i, :2]):
            angles = [[100 * x / 1000 ** (f / 4) for f in range(4)] for x in offsets[i, slot]]
            joined = np.concatenate([*(np.r_[np.sin(x), np.cos(x)] for x in angles), visual[0, j]])
            slots[slot] = torch.nn.functional.gelu(torch.tensor(linear(module.neighbor, joined)))
        np.testing.assert_allclose(output[i], linear(module.projection, slots.ravel()), atol=1e-5)


def test_offsets_can_be_divided_by_the_neighbours_size(processor):
    inputs = processor(picture(), "a", BOXES)
    sizes = (np.array(BOXES)[:, 2:] - np.array(BOXES)[:, :2]) / (160, 120)
    scaled = inputs["neighbor_offsets"] / torch.tensor(np.tile(sizes, 2)[inputs["neighbor_index"]]).float()
    expected = tiny_model()(**{**inputs, "neighbor_offsets": scaled}).logits
    torch.testing.assert_close(tiny_model(offset_scale="neighbor")(**inputs).logits, expected, atol=1e-4, rtol=0)


@pytest.mark.parametrize("listwise", [0.0, 1.0])
def test_loss_is_equations_5_and_6(processor, listwise):
    model = tiny_model(attribute_loss_weight=0.3, grounding_loss_weight=1.0, listwise_loss_weight=listwise)
    ious = np.array([[0.6, 0.9, 0.5], [0.0, 1.0, 0.0], [0.2, 0.1, 0.0]])
    y = np.random.default_rng(0).integers(0, 2, (3, len(model.config.attributes)))
    inputs = processor([picture()] * 3, ["a", "b", "c"], [BOXES, BOXES[:2], BOXES])
    with torch.no_grad():
        output = model(**inputs, labels=torch.tensor(ious), attribute_labels=torch.tensor(y))
    total = 0
    for n, count in enumerate([3, 2, 3]):
        logits, positive = output.logits[n, :count].double().numpy(), ious[n, :count] > 0.5
        total -= np.mean(positive * np.log(sigmoid(logits)) + ~positive * np.log(1 - sigmoid(logits)))
        if positive.any():
            q = sigmoid(output.attribute_logits[n, ious[n].argmax()].double().numpy())
            total -= 0.3 * np.sum(y[n] * np.log(q) + (1 - y[n]) * np.log(1 - q))
            total -= listwise * np.log(np.exp(logits[positive]).sum() / np.exp(logits).sum())
    assert output.loss.item() == pytest.approx(total / 3, rel=1e-5)


@pytest.mark.parametrize(("size", "samples", "aligned"), [(7, 2, True), (14, 1, False)])
def test_roi_align_is_torchvisions(size, samples, aligned):
    torch.manual_seed(0)
    maps, corners = torch.randn(1, 9, 13, 5), torch.rand(40, 2, 2).sort(1).values.flatten(1)
    boxes = torch.cat([corners, torch.tensor([[0, 0, 1, 1], [0.98, 0.98, 0.99, 0.99]])])
    height, width = (9, 13) if aligned else (8.25, 12.5)
    rois = [boxes * torch.tensor([width, height, width, height])]
    expected = torchvision.ops.roi_align(maps.permute(0, 3, 1, 2), rois, size, 1, samples, aligned)
    padded = torch.nn.functional.pad(maps, (0, 0, 0, 3, 0, 2), value=99)
    ours = roi_align(padded, torch.tensor([[height, width]]), boxes[None], size, samples, aligned)
    torch.testing.assert_close(ours[0].permute(0, 3, 1, 2), expected, atol=1e-4, rtol=0)


def test_the_backbone_computes_what_dinov2_does(model):
    ours, stock = model.region_encoder.backbone.model, Dinov2Model(model.config.vision_config).eval()
    stock.load_state_dict(ours.state_dict())
    for size in [(56, 56), (21, 77)]:
        pixels = torch.randn(1, 3, *size)
        torch.testing.assert_close(ours(pixels)[0], stock(pixels)[0], atol=1e-5, rtol=0)

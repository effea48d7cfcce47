"""Training against its bare transformer, and dual attention against the literal formula.

python benchmarks/training_speed.py --data_dir DIR [train_hf.py's flags, such as --bf16 or --cache_dir]
"""

import json
import sys
import tempfile
import time
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.profiler import profile

from semvlbert import DualAttention
from semvlbert.training.arguments import parse_arguments
from semvlbert.training.run import run


def seconds(call: Callable[[], Any]) -> float:
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def peak_bytes(call: Callable[[], Any]) -> int:
    """The most tensor memory held at once, beyond what was held before."""
    with tempfile.NamedTemporaryFile(suffix=".json") as trace:
        with profile(profile_memory=True) as profiler:
            call()
        profiler.export_chrome_trace(trace.name)
        with open(trace.name) as file:
            events = [event for event in json.load(file)["traceEvents"] if event["name"] == "[memory]"]
    return int(torch.tensor([x["args"]["Bytes"] for x in sorted(events, key=lambda x: x["ts"])]).cumsum(0).max())


def dual_attention() -> None:
    module, grids = DualAttention(1024, 768), torch.randn(40, 196, 1024, requires_grad=True)

    def literal(grids: Tensor) -> Tensor:
        assert module.channel_gate is not None
        groups = module.centroids(grids).sigmoid().transpose(1, 2)[..., None] * grids[:, None]
        gates = module.channel_gate(groups.max(2).values).sigmoid()
        return module.projection((groups * gates[:, :, None]).mean(2).flatten(1))

    for name, forward in (("literal", literal), ("ours", lambda x: module(x).features)):

        def step(forward: Any = forward) -> None:
            torch.autograd.grad(forward(grids).sum(), [grids, *module.parameters()])

        milliseconds = 1000 * min(seconds(step) for _ in range(5))
        print(f"Dual attention, 40 boxes, {name}: {milliseconds:.0f} ms, {peak_bytes(step) / 1e6:.0f} MB")


def training(flags: list[str]) -> None:
    """The bare transformer takes the same batches' shapes, with an optimiser, and with no data to load."""
    flags = [*flags, "--config_overrides", '{"text_config": {"num_hidden_layers": 3}}', "--do_train"]
    flags += "--dataset refcoco refcoco+ --missing_images skip --max_train_samples 6400 --num_train_epochs 1".split()  # noqa: SIM905
    with tempfile.TemporaryDirectory() as folder:
        trainer: Any = run(parse_arguments([*flags, "--save_strategy", "no", "--output_dir", folder]))
    bert, args = trainer.model.transformer.bert.train(), trainer.args
    shapes = [(len(x["labels"]), x["input_ids"].shape[1] + x["boxes"].shape[1]) for x in trainer.get_train_dataloader()]
    inputs = [torch.randn(*shape, bert.config.hidden_size, device=args.device) for shape in shapes]
    optimizer = torch.optim.AdamW([x for x in bert.parameters() if x.requires_grad], fused=True)

    def bare() -> None:
        for embeds in inputs:
            with torch.autocast(args.device.type, torch.bfloat16, enabled=args.bf16):
                states = bert(inputs_embeds=embeds, attention_mask=embeds.new_ones(embeds.shape[:2]))[0]
            states.mean().backward()
            optimizer.step()
            optimizer.zero_grad()

    ours, ceiling = (
        trainer.state.log_history[-1]["train_samples_per_second"],
        len(trainer.train_dataset) / seconds(bare),
    )
    print(f"Training: {ours:.0f} phrases/s, {100 * ours / ceiling:.0f}% of the bare transformer's {ceiling:.0f}")


if __name__ == "__main__":
    dual_attention()
    training(sys.argv[1:])

"""Latency and peak memory beside OWL-ViT B/32, like with like, in one run.

    python benchmarks/speed.py PHOTOS [--model M] [--num-patches N] [--device cuda]

PHOTOS holds JPEGs and a boxes.jsonl with each one's `image` and xyxy `boxes`. Both models are timed from the file and
a phrase to the best box. Each model and runtime has a process of its own, so that its peak memory is its own, and they
take turns, so that a change in the machine's load falls on all alike.
"""

import argparse
import contextlib
import json
import multiprocessing
import resource
import statistics
import time
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

PHRASES = [
    "the person on the left",
    "red mug",
    "could you show me the woman in the red coat",
    "second one from the top",
]
GOODS = ["stainless steel water bottle", "wireless headphones with a case", "cast iron pan", "cotton bath towels"]
TITLES = [
    f"Northfield {GOODS[n % 4]}, {['blue', 'black', 'red'][n % 3]}, {n + 2} pack, ${9 + 4 * n}.99" for n in range(10)
]
IMAGE, TITLED, PHRASE, TITLED_PHRASE = (
    "New image",
    "New image, 10 given boxes with titles",
    "Next phrase",
    "Next phrase, 10 given boxes with titles",
)
Call = Callable[[int], object]  # from the number of the call


class Photo(NamedTuple):
    path: str
    boxes: list[list[float]]


class OwlViTRunner:
    """OWL-ViT as published: 768 pixels square, its own processor, and float32."""

    precision = "float32"

    def __init__(self, backend: str, device: str) -> None:
        from transformers import OwlViTForObjectDetection, OwlViTProcessor

        from semvlbert.presets import OWLVIT
        from semvlbert.processing.detectors import PINNED
        from semvlbert.runtime.export_cache import cached_export

        self.processor: Any = OwlViTProcessor.from_pretrained(OWLVIT, revision=PINNED[OWLVIT])
        self.model: Any = OwlViTForObjectDetection.from_pretrained(OWLVIT, revision=PINNED[OWLVIT])
        self.model, self.graph = self.model.to(device), None
        if backend == "onnx":
            from semvlbert.runtime.onnx_backend import Graph

            self.graph = Graph(
                cached_export("peer", OWLVIT, {"revision": PINNED[OWLVIT]}, "float32", self.export) / "owl.onnx"
            )

    def export(self, folder: Path) -> None:
        from PIL import Image

        from semvlbert.runtime.export import export_graph

        def detect(model: Any, **inputs: Any) -> dict[str, Any]:
            outputs = model(**inputs)
            return {"logits": outputs.logits, "pred_boxes": outputs.pred_boxes}

        self.model.set_attn_implementation("eager")
        inputs = self.processor(text=[PHRASES[:1]], images=Image.new("RGB", (64, 48)), return_tensors="pt")
        export_graph(self.model, detect, dict(inputs), {}, folder / "owl.onnx", mapped=True)

    def prepare(self, task: str, photos: list[Photo]) -> Call:
        from PIL import Image

        def new_image(number: int) -> object:
            image = Image.open(photos[number % len(photos)].path).convert("RGB")
            inputs = self.processor(text=[[PHRASES[number % 4]]], images=image, return_tensors="pt")
            outputs = self.graph(inputs) if self.graph else self.model(**inputs.to(self.model.device))
            return outputs["pred_boxes"][0, outputs["logits"].argmax()].tolist()

        def text_tower(number: int) -> object:
            inputs = self.processor(text=[PHRASES[number % 4]], return_tensors="pt").to(self.model.device)
            return self.model.owlvit.get_text_features(**inputs).pooler_output.cpu()

        return new_image if task == IMAGE else text_tower


class OurRunner:
    def __init__(self, backend: str, **options: Any) -> None:
        import semvlbert

        self.pipe = semvlbert.pipeline(backend=backend, **options)
        self.precision = self.pipe.precision

    def prepare(self, task: str, photos: list[Photo]) -> Call:
        requests: list[tuple[Any, ...]] = [(photo.path, None, None) for photo in photos]
        if task in (TITLED, TITLED_PHRASE):
            requests = [(photo.path, photo.boxes[:10], TITLES) for photo in photos if len(photo.boxes) >= 10]
        if task in (PHRASE, TITLED_PHRASE):
            requests = [(self.pipe.encode(*request), None, None) for request in requests[:3]]

        def call(number: int) -> object:
            image, boxes, labels = requests[number % len(requests)]
            return self.pipe(image, PHRASES[number % 4], boxes, labels)

        return call


CALLS: dict[str, Call] = {}  # of a worker process


def start(runner: Any, backend: str, options: dict[str, Any], tasks: list[str], photos: list[Photo]) -> str:
    """Load a model in this process and warm it up. Returns its precision."""
    import torch

    torch.set_grad_enabled(False)
    loaded = runner(backend, **options)
    for task in tasks:
        CALLS[task] = loaded.prepare(task, photos)
        CALLS[task](0)
    return loaded.precision


def measure(task: str, numbers: range, clock: Callable[[], float]) -> list[float]:
    times = []
    for number in numbers:
        begun = clock()
        CALLS[task](number)
        times.append(1000 * (clock() - begun))
    return times


def peak_memory() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("photos", type=Path)
    parser.add_argument("--model")
    parser.add_argument("--num-patches", type=int)
    parser.add_argument("--dtype", help="float32 turns our fast paths off")
    parser.add_argument("--device", default="cpu", help="on a GPU, only PyTorch is timed")
    parser.add_argument("--rounds", type=int, default=6)
    parser.add_argument("--cpu-time", action="store_true", help="for a busy machine, with OMP_NUM_THREADS=1")
    args = parser.parse_args()
    rows = [json.loads(line) for line in (args.photos / "boxes.jsonl").read_text().splitlines()]
    photos = [Photo(str(args.photos / row["image"]), row["boxes"]) for row in rows]
    theirs = {"device": args.device}
    ours = theirs | {"model": args.model, "num_patches": args.num_patches, "dtype": args.dtype}
    calls = {IMAGE: 8, TITLED: 8, PHRASE: 40, TITLED_PHRASE: 40}  # in each round
    runs: dict[tuple[str, str], tuple[Any, dict[str, Any], dict[str, int]]] = {
        ("OWL-ViT", "onnx"): (OwlViTRunner, theirs, {IMAGE: 4}),
        ("semvlbert", "onnx"): (OurRunner, ours, calls),
        ("OWL-ViT", "torch"): (OwlViTRunner, theirs, {IMAGE: 3, PHRASE: 20}),
        ("semvlbert", "torch"): (OurRunner, ours, calls),
    }
    backends = ("onnx", "torch") if args.device == "cpu" else ("torch",)
    runs = {run: settings for run, settings in runs.items() if run[1] in backends}
    clock = time.process_time if args.cpu_time else time.perf_counter
    times: dict[tuple[str, str, str], list[float]] = defaultdict(list)
    with contextlib.ExitStack() as stack:
        context = multiprocessing.get_context("spawn")
        workers = {run: stack.enter_context(ProcessPoolExecutor(1, context)) for run in runs}
        precisions = {
            run: workers[run].submit(start, runner, run[1], options, list(tasks), photos).result()
            for run, (runner, options, tasks) in runs.items()
        }
        for turn in range(args.rounds):
            for run, (_, _, tasks) in runs.items():
                for task, count in tasks.items():
                    numbers = range(turn * count, (turn + 1) * count)
                    times[*run, task] += workers[run].submit(measure, task, numbers, clock).result()
        memory = {run: workers[run].submit(peak_memory).result() for run in runs}

    print("| Task | Backend | Precision | Median, ms | p95, ms | Against | Its median, ms | Times as fast |")
    print("|---|---|---|---|---|---|---|---|")
    for backend in backends:
        for task in calls:
            own, kept = times["semvlbert", backend, task], task in (PHRASE, TITLED_PHRASE)
            against = "OWL-ViT's text tower, torch" if kept else f"OWL-ViT, {backend}"
            peer = statistics.median(times[("OWL-ViT", "torch", PHRASE) if kept else ("OWL-ViT", backend, IMAGE)])
            median, slow = statistics.median(own), statistics.quantiles(own, n=20, method="inclusive")[-1]
            figures = f"{median:.1f} | {slow:.1f} | {against} | {peer:.1f} | {peer / median:.1f}×"
            print(f"| {task} | {backend} | {precisions['semvlbert', backend]} | {figures} |")
    print("\nPeak memory, GB:", "; ".join(f"{name}, {backend} {gb:.2f}" for (name, backend), gb in memory.items()))


if __name__ == "__main__":
    main()

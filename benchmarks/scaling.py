"""Start-up, large inputs, and memory over many images.

python benchmarks/scaling.py PHOTO [--backend onnx] [--images 1000]
"""

import argparse
import io
import random
import resource
import subprocess
import sys
import time
from collections.abc import Callable
from typing import Any

from PIL import Image

import semvlbert


def peak_memory() -> str:
    return f"{resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9:.2f} GB"


def report(name: str, call: Callable[..., Any], *arguments: Any, **options: Any) -> None:
    times = []
    for _ in range(2):
        start = time.perf_counter()
        call(*arguments, **options)
        times.append(time.perf_counter() - start)
    print(f"{name}: {1000 * min(times):.0f} ms; peak so far {peak_memory()}", flush=True)


def as_jpeg(image: Image.Image, size: tuple[int, int]) -> bytes:
    file = io.BytesIO()
    image.resize(size).save(file, "JPEG", quality=90)
    return file.getvalue()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("photo")
    parser.add_argument("--backend", default="torch")
    parser.add_argument(
        "--images", type=int, default=0, help="only watch memory, over this many images of random sizes"
    )
    args = parser.parse_args()
    pipe, photo, rng = semvlbert.pipeline(backend=args.backend), Image.open(args.photo), random.Random(0)
    for number in range(1, args.images + 1):
        pipe(as_jpeg(photo, (rng.randint(300, 1000), rng.randint(300, 1000))), "the person on the left")
        if number % max(1, args.images // 10) == 0:
            print(f"After {number} images: peak {peak_memory()}", flush=True)
    if args.images:
        return

    ground = ["-m", "semvlbert_cli", "ground", args.photo, "a person", "--backend", args.backend]
    for name, command in {
        "--help": [*ground[:2], "--help"],
        "import": ["-c", "import semvlbert"],
        "ground": ground,
    }.items():
        report(name, subprocess.run, [sys.executable, *command], check=True, capture_output=True)
    usual, scene = as_jpeg(photo, (640, 480)), pipe.encode(args.photo)
    report("0.3 megapixels", pipe, usual, "a person")
    for count in (100, 1000):
        report(
            f"{count} phrases on {len(scene.boxes)} boxes",
            pipe,
            scene,
            [f"the person number {n}" for n in range(count)],
        )
    for count in (30, 300):
        boxes = [[x, y, x + 90, y + 70] for x, y in ((rng.uniform(0, 550), rng.uniform(0, 410)) for _ in range(count))]
        report(f"{count} boxes", pipe, usual, "a person", boxes=boxes, labels=[f"item {n}" for n in range(count)])
    report("48 megapixels", pipe, as_jpeg(photo, (8000, 6000)), "a person")


if __name__ == "__main__":
    main()

"""What each subcommand of the command line does. Its flags are in `semvlbert_cli`. Each imports what it needs."""

import itertools
import json
import sys
import tempfile
import time
from argparse import Namespace
from pathlib import Path
from typing import Any

from PIL import Image

from ..hub.loading import load_checkpoint
from ..pipeline_semvlbert import VisualGroundingPipeline
from ..processing.images import download, is_url, load_image, read_size
from ..runtime.factory import pipeline
from .outputs import Output
from .reporting import GOOD_MATCH, Answer, describe, describe_attributes, matches


def _pipeline(args: Namespace, other_model: str | None = None) -> VisualGroundingPipeline:
    names = ["dtype"] if other_model else ["dtype", "revision", "num_patches"]
    given = {name: getattr(args, name) for name in names if getattr(args, name) is not None}
    model = other_model or args.model
    return pipeline(model, args.device, args.backend, trust_remote_code=args.trust_remote_code, **given)


def _selection(args: Namespace) -> dict[str, Any]:
    """The pipeline's options for which boxes come back."""
    return {"top_k": args.top_k or 1} if args.threshold is None else {"top_k": args.top_k, "threshold": args.threshold}


def _picture_output(name: str, *inputs: str | None) -> Output:
    output = Output(name, inputs)
    if Image.registered_extensions().get(Path(name).suffix.lower()) not in Image.SAVE:
        raise ValueError(f"--out {name} needs a picture's suffix, such as .png.")
    return output


def ground(args: Namespace) -> None:
    explain = args.explain or args.compare
    if args.compare and not args.out:
        raise ValueError("--compare draws the second model's box, so it needs --out.")
    output = _picture_output(args.out, args.image, args.boxes) if args.out else None
    source = download(args.image) if is_url(args.image) else args.image
    size = read_size(source, args.image)  # so that a wrong file fails before any model loads
    boxes = labels = None
    if args.boxes:
        from ..formats.box_files import read_box_file

        boxes, labels = read_box_file(args.boxes, args.image, size, args.box_format)
    pipe = _pipeline(args)
    image = pipe.processor.load_image(source, args.image)
    scene = pipe.encode(image, boxes, labels)
    answers = pipe(scene, args.phrases, **_selection(args))

    if args.json:
        print(json.dumps(answers))
    for phrase, ranked in zip(args.phrases, answers, strict=True):
        note = f"  (attributes: {describe_attributes(phrase)})" if explain else ""
        if not args.json or explain or not matches(ranked, args.threshold):
            print(describe(phrase, ranked, note, args.threshold), file=sys.stderr if args.json else sys.stdout)
    if not output:
        return
    from . import drawing

    if explain:
        others: list[list[Answer]] = [[]] * len(answers)
        if args.compare:
            others = _pipeline(args, args.compare)(source, args.phrases, boxes=scene.boxes, labels=scene.labels)
        rows = zip(args.phrases, answers, others, strict=True)
        picture = drawing.stack([drawing.draw_explanation(image, scene, *row) for row in rows])
    elif args.threshold is None:
        picture = drawing.draw_answers(image, args.phrases, answers)
    else:  # every box is a match, and none a runner-up
        colored = zip(args.phrases, answers, itertools.cycle(drawing.COLORS))
        picture = drawing.draw_boxes(image, [(x, phrase, color, 4) for phrase, found, color in colored for x in found])
    with output.replacing() as path:
        picture.save(path)


def batch(args: Namespace) -> None:
    from .request_files import ground_file

    ground_file(lambda: _pipeline(args), args.requests, args.out, args.box_format, _selection(args))


def label(args: Namespace) -> None:
    from .labelling import label_folder

    options = {key: getattr(args, key) for key in ("revision", "backend", "dtype", "num_patches")}
    label_folder(lambda: _pipeline(args), options, args.folder, args.phrases, args.threshold, args.out, args.format)


def evaluate(args: Namespace) -> None:
    from ..hub.training_images import read_training_images
    from .evaluation import check_phrases, evaluate_file, read_questions
    from .evaluation_text import describe_evaluations

    out, report = (Output(name, args.files) if name else None for name in (args.out, args.report))
    if out and report and out.path == report.path:
        raise ValueError("--out and --report name the same file.")
    threshold = GOOD_MATCH if args.threshold is None else args.threshold
    with tempfile.TemporaryDirectory() as scratch:
        files = {path: read_questions(path, Path(scratch), args.box_format) for path in args.files}
        questions = [question for rows in files.values() for question in rows]
        for output in filter(None, (out, report)):
            output.protect({question.file for question in questions})
        pipe = _pipeline(args)
        check_phrases(pipe, questions)
        trained_on = read_training_images(args.model, revision=args.revision) or None
        results = [evaluate_file(pipe, path, rows, threshold, trained_on) for path, rows in files.items()]

        if args.json:
            print(json.dumps({"threshold": threshold, "files": [x.as_dict() for x in results]}))
        else:
            print(describe_evaluations(results, threshold))
        if out:
            out.write_text("".join(f"{json.dumps(x.as_dict())}\n" for result in results for x in result.outcomes))
        if report:
            from .evaluation_page import render_page

            report.write_text(render_page(args.model or "the default checkpoint", results, threshold))


def demo(args: Namespace) -> None:
    from ..hub.demo import PHRASES, demo_screen
    from .drawing import draw_answers

    output = _picture_output(args.out)
    screen, boxes, titles = demo_screen()
    pipe = _pipeline(args)
    pipe(screen, "warm up", boxes=boxes, labels=titles)
    start = time.perf_counter()
    scene = pipe.encode(screen, boxes, titles)
    print(f"Encoded a screen of {len(boxes)} tiles in {1000 * (time.perf_counter() - start):.0f} ms.")
    answers = []
    for phrase in PHRASES:
        start = time.perf_counter()
        answers.append(pipe(scene, phrase))
        print(describe(phrase, answers[-1], f"  ({1000 * (time.perf_counter() - start):.1f} ms)"))
    found: list[list[Answer]] = [ranked if matches(ranked) else [] for ranked in answers]
    with output.replacing() as path:
        draw_answers(load_image(screen), PHRASES, found).save(path)
    print(f"Saved {args.out}.")


def push(args: Namespace) -> None:
    from ..hub.publishing import publish

    if args.space:
        from ..hub.space import publish_space
    options = {"private": not args.public, "revision": args.revision, "commit_message": args.message}
    result = (publish_space if args.space else publish)(
        args.checkpoint, args.repo, args.license, dry_run=args.dry_run, **options
    )
    for name, size in result.files.items():
        print(f"{size:>13,}  {name}")
    print(f"Published {result.url}" if result.url else f"Dry run: nothing was sent to {args.repo}.")


def export(args: Namespace) -> None:
    from ..runtime.export import export_all

    model, processor = load_checkpoint(args.model, revision=args.revision, trust_remote_code=args.trust_remote_code)
    for path in export_all(model, processor, Path(args.output_dir)):
        print(path)


def convert(args: Namespace) -> None:
    from ..hub import conversion

    dropped = conversion.convert(args.source, args.output_dir, args.backbone_weights)
    for reason in dict.fromkeys(dropped.values()):
        keys = [key for key in dropped if dropped[key] == reason]
        print(f"Left out {len(keys)} keys, such as {keys[0]}: {reason}.")
    print(f"Converted every other key, and saved {args.output_dir}.")


def app(args: Namespace) -> None:
    from .app import build_app, launch

    launch(build_app(_pipeline(args)), args.host, args.port)

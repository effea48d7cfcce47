"""The `semvlbert` command's flags. It stands outside the package so that --help does not import PyTorch."""

import argparse
import atexit
import contextlib
import gc
import io
import os
import sys
import warnings

EXTRAS = {
    "skimage": "demo",
    "gradio": "app",
    "wheel": "app",
    "onnx": "onnx",
    "onnxruntime": "onnx",
    "onnxscript": "onnx",
}
BOX_FORMATS = ["xyxy", "xywh", "cxcywh", "normalized_xyxy", "normalized_xywh", "normalized_cxcywh"]
LABEL_THRESHOLD = 0.17


def _positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"expected a whole number of at least 1, got {text!r}")
    return int(text)


def _score(text: str) -> float:
    with contextlib.suppress(ValueError):
        if 0 <= float(text) <= 1:
            return float(text)
    raise argparse.ArgumentTypeError(f"expected a score from 0 to 1, such as 0.3, got {text!r}")


def build_parser() -> argparse.ArgumentParser:
    model = argparse.ArgumentParser(add_help=False)
    model.add_argument("--model", metavar="M", help="a checkpoint's folder or Hub id (default: the one that ships)")
    model.add_argument("--revision", help="the model's branch, tag or commit on the Hub")
    model.add_argument("--trust-remote-code", action="store_true", help="let the model's detector run its own code")
    runtime = argparse.ArgumentParser(add_help=False, parents=[model])
    runtime.add_argument("--backend", choices=["torch", "onnx"], default="torch", help="onnx is faster on a CPU")
    runtime.add_argument("--device", help="such as cpu or cuda:0 (default: a GPU if there is one)")
    runtime.add_argument(
        "--dtype", choices=["float32", "bfloat16", "float16"], help="default: the fastest that suits the CPU"
    )
    runtime.add_argument(
        "--num-patches", type=_positive, metavar="N", help="more see smaller things, slower (default: the checkpoint's)"
    )
    boxes = argparse.ArgumentParser(add_help=False, parents=[runtime])
    boxes.add_argument("--box-format", choices=BOX_FORMATS, help="default: what the column names say, or xyxy pixels")
    answers = argparse.ArgumentParser(add_help=False, parents=[boxes])
    answers.add_argument("--top-k", type=_positive, metavar="N", help="boxes per phrase (default: 1)")
    answers.add_argument(
        "--threshold", type=_score, metavar="T", help="give every box that scores at least T, up to --top-k if given"
    )

    parser = argparse.ArgumentParser(prog="semvlbert", description="Find the box that a phrase means in an image.")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, help: str, *parents: argparse.ArgumentParser) -> argparse.ArgumentParser:
        return commands.add_parser(name, help=help, description=f"{help[0].upper()}{help[1:]}.", parents=parents)

    demo = command("demo", "answer spoken commands on a sample screen", runtime)
    demo.add_argument("--out", default="demo.png", metavar="PNG", help="where to save the picture (default: demo.png)")

    ground = command("ground", "find what each phrase means in one image", answers)
    ground.epilog = 'Example: semvlbert ground photo.jpg "the person on the left" --out answer.png'
    ground.add_argument("image", metavar="IMAGE", help="a path or URL")
    ground.add_argument("phrases", nargs="+", metavar="PHRASE", help="quote each phrase")
    ground.add_argument("--boxes", metavar="FILE", help="candidates in CSV, JSON or COCO's JSON (default: detect them)")
    ground.add_argument("--json", action="store_true", help="print one list of answers per phrase, and nothing else")
    ground.add_argument("--out", metavar="PNG", help="save a picture of the answers")
    ground.add_argument("--explain", action="store_true", help="show the attributes, and in --out the pixel groups")
    ground.add_argument("--compare", metavar="M", help="explain, with a second model's box in red")

    batch = command("batch", "answer a file of requests, one JSON line per row", answers)
    batch.add_argument("requests", metavar="FILE", help="CSV, JSON Lines or Parquet: image, phrase, [boxes, labels]")
    batch.add_argument("--out", metavar="JSONL", help="a file for the results (default: standard output)")

    label = command("label", "find every instance of each phrase in a folder of pictures, and save them", runtime)
    label.epilog = 'Example: semvlbert label photos person "traffic cone" --format yolo --out labels'
    label.add_argument("folder", metavar="FOLDER", help="its subfolders are read too")
    label.add_argument("phrases", nargs="+", metavar="PHRASE", help="each becomes a class")
    label.add_argument("--format", choices=["coco", "yolo", "voc"], required=True)
    label.add_argument("--out", required=True, metavar="PATH", help="a JSON file for coco, and otherwise a folder")
    label.add_argument(
        "--threshold", type=_score, default=LABEL_THRESHOLD, metavar="T", help="the least score (default: %(default)s)"
    )

    evaluate = command("evaluate", "score a checkpoint on files of phrases and their right boxes", boxes)
    evaluate.add_argument("files", nargs="+", metavar="FILE", help="rows: image, phrase, box or targets, [kind, boxes]")
    evaluate.add_argument("--threshold", type=_score, metavar="T", help="a lower score means 'absent' (default: 0.1)")
    evaluate.add_argument("--json", action="store_true", help="print the figures as JSON, and nothing else")
    evaluate.add_argument("--out", metavar="JSONL", help="save each row's answer, score, targets and IoU")
    evaluate.add_argument("--report", metavar="HTML", help="save a page with the figures and the worst mistakes")

    push = command("push", "publish a checkpoint to the Hugging Face Hub in one commit")
    push.add_argument("checkpoint", metavar="CHECKPOINT", help="a folder, or 'default'")
    push.add_argument("repo", metavar="REPO", help="such as your-name/your-model")
    push.add_argument("--public", action="store_true", help="make a new repository public (default: private)")
    push.add_argument("--space", action="store_true", help="publish the web demo with this checkpoint, as a Space")
    push.add_argument("--dry-run", action="store_true", help="list the files and send nothing")
    push.add_argument("--revision", help="the branch to commit to (default: main)")
    push.add_argument("--message", help="the commit message")
    push.add_argument("--license", default="apache-2.0", help="the weights' licence (default: apache-2.0)")

    export = command("export", "write ONNX graphs of the detector, region encoder and phrase scorer", model)
    export.add_argument("output_dir", nargs="?", default="onnx", metavar="DIR", help="a new folder (default: onnx)")

    convert = command("convert", "turn an original VL-BERT checkpoint into one of ours")
    convert.add_argument("source", metavar="FILE", help="such as vl-bert-base-e2e.model")
    convert.add_argument("output_dir", metavar="DIR", help="a new folder")
    convert.add_argument("--backbone-weights", metavar="FILE", help="the ResNet, for a checkpoint that has none")

    app = command("app", "serve the web demo", runtime)
    app.add_argument("--host", default="127.0.0.1", help="default: 127.0.0.1, this machine only")
    app.add_argument("--port", type=_positive, help="default: the first free one from 7860")
    return parser


def _run(args: argparse.Namespace, whole_process: bool) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a label need not fit the terminal's encoding
    if whole_process:  # collecting while PyTorch is imported takes a third of the start-up
        gc.disable()
    try:
        from PIL.Image import DecompressionBombWarning
        from transformers.utils import logging

        from semvlbert.apps import commands

        if whole_process:
            gc.freeze()
            gc.enable()
        warnings.simplefilter("ignore", DecompressionBombWarning)  # we have a limit of our own
        logging.set_tqdm_hook(lambda bar, items, options: bar(*items, **{**options, "delay": 2}))
        getattr(commands, args.command)(args)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or Python reports it again on exit
        return 141
    except KeyboardInterrupt:
        return 130
    except ImportError as error:
        if not (extra := EXTRAS.get(str(error.name).split(".")[0])):
            raise
        print(f'semvlbert: this needs the {extra} extra. In the clone, run: pip install ".[{extra}]"', file=sys.stderr)
        return 1
    except (ValueError, OSError) as error:
        print(f"semvlbert: {error}", file=sys.stderr)
        return 1
    return 0


def main(argv: list[str] | None = None) -> int:
    args, status = build_parser().parse_args(argv), 1

    def leave() -> None:
        """Taking PyTorch's objects apart is slow, and triton reports the frozen ones as leaks."""
        with contextlib.suppress(BrokenPipeError):
            sys.stdout.flush()
        os._exit(status)

    if argv is None:
        atexit.register(leave)  # before the libraries' handlers, so it runs after them
    status = _run(args, whole_process=argv is None)
    return status


if __name__ == "__main__":
    sys.exit(main())

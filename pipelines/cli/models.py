"""Commands that use a trained model: `predict`, `evaluate` and `export`."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import edgecache
from edgecache.pipelines.cli import options
from edgecache.pipelines.cli.output import print_json, print_scores, print_text

if TYPE_CHECKING:
    from edgecache.inference.prediction import Prediction


@click.command()
@options.run
@click.argument("files", metavar="FILE...", nargs=-1, required=True)
@click.option("--top", type=options.POSITIVE_INT, default=5, help="Number of classes to print.")
@click.option("--preview", type=options.PATH, help="Save the network's inputs to this PNG file.")
@options.as_json
@options.device
def predict(
    run: Path,
    files: tuple[str, ...],
    top: int,
    preview: Path | None,
    as_json: bool,
    device: str | None,
) -> None:
    """Print the most probable classes of each drawing.

    FILE is an image, an SVG, a Quick, Draw! file, or a directory of them. RUN may be an export.
    Exits with status 1 if any drawing cannot be classified.
    """
    from edgecache.pipelines.predict import predict_files

    if preview and preview.exists() and preview.resolve() in (Path(f).resolve() for f in files):
        raise click.UsageError(f"--preview would overwrite the drawing {preview}")
    records, has_errors = [], False
    for prediction in predict_files(run, files, top, preview, device):
        has_errors |= prediction.error is not None
        if as_json:
            records.append(prediction.to_dict())
        else:
            print_text(_format_prediction(prediction))
    if as_json:
        print_json(records)
    if has_errors:
        raise click.exceptions.Exit(1)


def _format_prediction(prediction: "Prediction") -> str:
    ranking = ", ".join(f"{label} {probability:.0%}" for label, probability in prediction.top)
    if not prediction.known:
        ranking += " (not sure)"
    return f"{prediction.file or 'the drawing'}: {prediction.error or ranking}"


@click.command()
@options.run
@click.argument("sketches", nargs=-1, required=True, type=options.PATH)
@options.dataset
@click.option("--baseline", is_flag=True, help="Also score the backbone zero-shot.")
@click.option("--cache", type=options.PATH, help="Also score the search for this cache's photos.")
@click.option(
    "--stroke-fraction",
    type=click.FloatRange(0, 1, min_open=True),
    help="Score unfinished drawings: only this fraction of each one's points.",
)
@click.option("--report", is_flag=True, help="Add the results to RUN's report.")
@options.as_json
@options.device
@options.workers
def evaluate(run: Path, as_json: bool, **settings: Any) -> None:
    """Score RUN's model on SKETCHES: class directories, archives, lists, ndjson or named data sets.

    Classes are matched by name.
    """
    scores = edgecache.evaluate(run, **settings)
    if as_json:
        print_json(scores)
    else:
        print_scores(scores)


@click.command()
@options.run
@click.option("--onnx", "file", type=options.PATH, help="Write one ONNX file, in float32.")
@click.option("--web", type=options.PATH, help="Write a static site that classifies in a browser.")
@click.option(
    "--drawings",
    type=options.PATH,
    help="With --web: drawings to validate int8 weights on.  [default: edges from RUN's cache]",
)
@click.option(
    "--runtime",
    type=options.PATH,
    help="With --web: onnxruntime-web's .tgz file or directory.  [default: download it]",
)
def export(
    run: Path, file: Path | None, web: Path | None, drawings: Path | None, runtime: Path | None
) -> None:
    """Export RUN's model for a browser, or for a server without torch."""
    if not (file or web):
        raise click.UsageError("export requires --web DIR or --onnx FILE")
    edgecache.export(run, onnx=file, web=web, drawings=drawings, runtime=runtime)
    if web:
        print_text(f"Try it with: python -m http.server -b 127.0.0.1 -d {shlex.quote(str(web))}")

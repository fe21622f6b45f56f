"""The `edgecache` command line: options and printing only.

Commands import their pipelines when they run, so that `--help` and `inspect` never import torch.
"""

import gc
import logging
import os
import sys
from typing import Any

import click

from edgecache import __version__
from edgecache.errors import EdgecacheError, TrainingInterrupted, WeightsUnavailableError
from edgecache.pipelines.cli import (
    adapting,
    caches,
    demo,
    detectors,
    download,
    experiments,
    extract,
    models,
    pretraining,
    runs,
    search,
    serving,
    training,
)
from edgecache.system.paths import translate_os_errors


def _format_weights_option(error: WeightsUnavailableError) -> str:
    """Return the command-line option that sets `error.parameter`."""
    metavar = "DIRECTORY" if error.is_directory else "FILE"
    return {
        "backbone_weights": f"--set backbone_weights={metavar}",
        "weights": f"--weights {error.key}={metavar}",
        "vgg_weights": f"--vgg-weights {metavar}",
    }[error.parameter]


class _ErrorHandlingGroup(click.Group):
    """A command group that reports expected errors as a message and an exit code."""

    def invoke(self, ctx: click.Context) -> Any:
        try:
            with translate_os_errors():
                return super().invoke(ctx)
        except TrainingInterrupted as interruption:
            logging.getLogger(__name__).warning("%s", interruption)
            # By shell convention, a process ended by signal N exits with 128 + N.
            raise click.exceptions.Exit(128 + interruption.signal_number) from None
        except WeightsUnavailableError as error:
            raise click.ClickException(
                error.format_message(_format_weights_option(error))
            ) from error
        except EdgecacheError as error:
            raise click.ClickException(str(error)) from error


class _ConsoleHandler(logging.Handler):
    """A log handler that prints above any active progress bar."""

    def emit(self, record: logging.LogRecord) -> None:
        from edgecache.system.progress import console

        console.print(record.getMessage())


_LOG_HANDLER = _ConsoleHandler()
# Full garbage collections slow down the import of torch, so make them less frequent.
_FULL_COLLECTION_THRESHOLD = 200


@click.group(
    cls=_ErrorHandlingGroup,
    context_settings={"help_option_names": ["-h", "--help"], "show_default": True},
)
@click.version_option(__version__)
def main() -> None:
    """Train sketch classifiers from photos alone."""
    logging.getLogger("edgecache").addHandler(_LOG_HANDLER)
    sys.path.append(os.getcwd())  # makes plug-in detectors importable
    # Edge maps are too small to gain from OpenCV's threads. OpenCV reads this variable on import.
    os.environ.setdefault("OPENCV_FOR_THREADS_NUM", "1")
    # Huge pages for torch's tensors: page faults take a tenth of a CPU training step.
    os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")
    gc.set_threshold(*gc.get_threshold()[:2], _FULL_COLLECTION_THRESHOLD)


for command in (
    extract.extract,
    extract.merge,
    caches.inspect,
    caches.verify,
    runs.compare,
    training.train,
    training.lr_find,
    pretraining.pretrain,
    pretraining.create,
    download.download,
    adapting.adapt,
    adapting.distill,
    models.evaluate,
    models.predict,
    search.search,
    serving.draw,
    models.export,
    experiments.gucnet,
    experiments.reproduce,
    experiments.robustness,
    detectors.detectors,
    demo.demo,
):
    main.add_command(command)

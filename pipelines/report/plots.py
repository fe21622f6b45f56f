"""PNG plots, drawn without pyplot, so with no window and no global state."""

import io
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.figure import Figure

_MAX_LEGEND_CLASSES = 10  # the number of colours in "tab10"
_DPI = 110


def _encode_png(figure: Figure) -> bytes:
    file = io.BytesIO()
    figure.savefig(file, format="png", dpi=_DPI)
    return file.getvalue()


def plot_training_curves(epochs: Sequence[Mapping[str, Any]]) -> bytes:
    """Plot loss, accuracy and learning rate from one record of metrics per epoch.

    A metric that fewer than two epochs have is left out.
    """
    figure = Figure((10, 2.8), layout="constrained")
    panels = {
        "Loss": {"loss": "training"},
        "Accuracy, %": {
            "train_accuracy": "training",
            "val_accuracy": "validation",
            "sketch_accuracy": "sketches",
        },
        "Learning rate": {"learning_rate": "at the epoch's end"},
    }
    for axes, (title, lines) in zip(figure.subplots(1, 3), panels.items(), strict=True):
        for key, label in lines.items():
            points = [(record["epoch"], record[key]) for record in epochs if key in record]
            if len(points) > 1:
                axes.plot(*zip(*points, strict=True), ".-", label=label)
        axes.set(title=title, xlabel="Epoch")
        axes.locator_params("x", integer=True)
        axes.legend(frameon=False)
    return _encode_png(figure)


def plot_range_test(rates: Sequence[float], accuracies: Sequence[float], suggested: float) -> bytes:
    """Plot `accuracies` in percent against learning `rates`, and mark the `suggested` rate."""
    figure = Figure((6, 3.5), layout="constrained")
    axes = figure.subplots()
    axes.semilogx(rates, accuracies, "o-")
    axes.axvline(suggested, color="tab:red", label=f"suggested: {suggested:.2g}")
    axes.set(xlabel="Learning rate, in the order tried", ylabel="Training accuracy, %")
    axes.invert_xaxis()
    axes.legend(frameon=False)
    return _encode_png(figure)


def plot_latent_spaces(
    spaces: Mapping[str, np.ndarray], labels: np.ndarray, classes: list[str]
) -> bytes:
    """Plot each (samples, width) array of `spaces` on its first two principal components."""
    figure = Figure((3.6 * len(spaces) + 1, 3.6), layout="constrained")
    has_legend = len(classes) <= _MAX_LEGEND_CLASSES
    colours = colormaps["tab10" if has_legend else "turbo"](
        np.arange(len(classes)) / (_MAX_LEGEND_CLASSES if has_legend else len(classes))
    )
    panels = figure.subplots(1, len(spaces), squeeze=False)[0]
    for axes, (title, latent) in zip(panels, spaces.items(), strict=True):
        centered_latent = latent - latent.mean(0)
        points = centered_latent @ np.linalg.eigh(centered_latent.T @ centered_latent)[1][:, :-3:-1]
        for label, name in enumerate(classes):
            class_points = points[labels == label]
            axes.scatter(
                class_points[:, 0], class_points[:, -1], 6, color=colours[label], label=f" {name}"
            )
        axes.set(title=title, xticks=[], yticks=[])
    if has_legend:
        legend = figure.legend(*panels[0].get_legend_handles_labels(), loc="outside right center")
        for text in legend.get_texts():
            text.set_parse_math(False)
    return _encode_png(figure)

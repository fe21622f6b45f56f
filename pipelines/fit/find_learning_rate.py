"""`edgecache lr-find`: suggest a learning rate with the rBTE paper's range test."""

from typing import Any, NamedTuple

from edgecache.errors import EdgecacheError
from edgecache.pipelines.fit.inputs import ensure_cache_entries
from edgecache.pipelines.fit.training import open_edge_progress
from edgecache.pipelines.merge.merge import CachePaths, open_caches
from edgecache.pipelines.report.plots import plot_range_test
from edgecache.runtime.devices import Device
from edgecache.system.outputs import require_replaceable, write_output
from edgecache.system.paths import StrPath, as_path, translate_os_errors
from edgecache.system.progress import open_progress_bar
from edgecache.train.classification.backbone import validate_backbone
from edgecache.train.classification.initialization import initialize_training
from edgecache.train.classification.model_config import create_model_config_for_cache
from edgecache.train.classification.range_test import Trial, run_range_test
from edgecache.train.data.cache_batches import CacheBatchSource
from edgecache.train.engine.runtime import Runtime
from edgecache.train.recipes.recipe import Recipe, RecipeLike

_HIGHEST_SGD_RATE, _HIGHEST_ADAM_RATE = 1, 0.01
_RATES_PER_DECADE = 2
_PLOT_PURPOSE = "learning rate plot"


class RangeTestResult(NamedTuple):
    suggested: float  # the rate of the trial with the highest gain
    trials: list[Trial]


@translate_os_errors()
def find_learning_rate(
    cache: CachePaths,
    *,
    recipe: RecipeLike = "default",
    plot: StrPath = "lr-find.png",
    highest: float | None = None,
    rates: int = 9,
    steps: int = 50,
    restart: bool = False,
    device: Device = None,
    workers: int | None = None,
    **settings: Any,
) -> RangeTestResult:
    """Train at decreasing learning rates, and suggest the one with the largest accuracy gain.

    Args:
        plot: The PNG file to write.
        highest: The first rate. The default is 0.01, or 1 for SGD.
        rates: The number of rates, at two per decade.
        steps: The number of updates at each rate.
        restart: Whether each rate starts from the initial weights.
        settings: Overrides of the recipe's settings.
    """
    require_replaceable(plot_path := as_path(plot), _PLOT_PURPOSE)
    recipe, runtime = Recipe.load(recipe, **settings), Runtime.create(device, workers)
    validate_backbone(recipe)
    opened_cache, teacher = ensure_cache_entries(open_caches(cache), recipe, runtime)
    _, objective, source = initialize_training(
        create_model_config_for_cache(opened_cache, recipe),
        recipe,
        CacheBatchSource(opened_cache, recipe, "train", teacher),
        runtime.device,
        open_progress=open_edge_progress,
    )
    highest = highest or (_HIGHEST_SGD_RATE if recipe.optimizer == "sgd" else _HIGHEST_ADAM_RATE)
    candidates = [float(f"{highest * 10 ** (-i / _RATES_PER_DECADE):.2g}") for i in range(rates)]
    trials = []
    with open_progress_bar("Trying", rates, "rates") as advance:
        for trial in run_range_test(
            objective, source, recipe.to_training_settings(), runtime, candidates, steps, restart
        ):
            trials.append(trial)
            advance(1)
    best = max(trials, key=lambda trial: trial.gain)
    accuracies = [trial.accuracy for trial in trials]
    write_output(plot_path, _PLOT_PURPOSE, plot_range_test(candidates, accuracies, best.rate))
    if best.gain <= 0:
        raise EdgecacheError(
            f"accuracy rose at no rate in {steps} steps: see {plot_path}. Try more --steps."
        )
    return RangeTestResult(best.rate, trials)

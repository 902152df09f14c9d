"""What a strategy needs beside prices. Whatever is missing is refused before any work."""

import inspect
from typing import Any

from portclust.decision.bounds import WeightLimits
from portclust.errors import DataError, SettingsError
from portclust.market.panel import Panel
from portclust.market.point_in_time import unknown_table_error
from portclust.settings.kinds import Mark, takes, words_of
from portclust.settings.models import is_model
from portclust.settings.steps import is_user_step, resolve
from portclust.settings.strategy import OBJECTIVES, SCREENS, Representative, Strategy

STEPS = [name for name, field in Strategy.model_fields.items() if takes(field, Mark.STEP)]


def parameters_of(step: Any) -> list[str]:
    """The names by which a user's function asks for things. An estimator has none."""
    target = resolve(step)
    return [] if hasattr(target, "fit") else list(inspect.signature(target).parameters)


def asks_for(strategy: Strategy, parameter: str) -> bool:
    """Whether any of a strategy's user steps has a parameter of this name, such as `data`."""
    steps = (getattr(strategy, name) for name in STEPS)
    return any(parameter in parameters_of(step) for step in steps if is_user_step(step))


def tables_used(panel: Panel, strategy: Strategy) -> list[str]:
    """The names in `data` that a strategy reads. A table wins over a built-in of its name."""
    named = [
        *(("keep_lowest", name, SCREENS) for name in strategy.keep_lowest or ()),
        *(("keep_highest", name, SCREENS) for name in strategy.keep_highest or ()),
        ("representative", strategy.representative, words_of(Representative)),
        ("weights", strategy.weights, OBJECTIVES),
        ("expected_returns", strategy.expected_returns, ()),
    ]
    used = []
    for setting, name, built_in in named:
        if not isinstance(name, str) or is_user_step(name):
            continue
        if name in panel.data:
            used.append(name)
        elif name not in built_in:
            raise unknown_table_error(setting, name, [*built_in, *panel.data])
    return list(panel.data if panel.data and asks_for(strategy, "data") else dict.fromkeys(used))


def require_inputs(panel: Panel, strategy: Strategy) -> None:
    """Raise an error if a strategy needs what the panel lacks: volume, a benchmark, a table."""
    if len(tickers := panel.tickers) < 2 and not is_model(strategy.weights):
        raise DataError(f"A portfolio needs at least two stocks, but there is only {tickers[0]}.")
    if strategy.needs_window and 0 < (strategy.lookback or 0) < panel.return_days + 2:
        raise SettingsError(f"lookback must be at least return_days + 2 = {panel.return_days + 2}.")
    tables = tables_used(panel, strategy)
    screens = {*(strategy.keep_lowest or ()), *(strategy.keep_highest or ())} - set(tables)
    if panel.liquidity is None and (strategy.max_volume_days or "volume" in screens):
        setting = "max_volume_days" if strategy.max_volume_days else "A screen by volume"
        raise SettingsError(f"{setting} needs the traded value (--volume).")
    if strategy.tracks and panel.benchmark is None:
        raise SettingsError("Tracking error needs an index to track (--benchmark).")
    WeightLimits.of(strategy).bounds(panel)  # It refuses unknown groups.
    allows_shorts = isinstance(strategy.min_weight, float) and strategy.min_weight < 0
    if allows_shorts and not strategy.max_short:
        raise SettingsError("A min_weight below 0 needs max_short.")

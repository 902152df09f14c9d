"""Strategies that are planned together decide as they do alone."""

import numpy as np

import portclust as pc
from portclust.decision.schedule import covered_start, schedule
from portclust.trading.planner import Planner
from tests.markets import ragged
from tests.options import OPTIONS, inputs, label


def test_no_option_takes_anothers_scan_choice_or_regime():
    prices = ragged(rows=330)
    run = pc.backtest(prices, pc.Strategy(lookback=60), baselines=False, **inputs(prices)).run()
    # Each setting by itself as well, so that no other can tell it apart.
    singles = [{name: value} for options in OPTIONS for name, value in options.items()]
    options = [each for each in OPTIONS + singles if each.keys() != {"min_weight"}]
    strategies = [pc.Strategy(lookback=60, **each) for each in options]

    def plans(some):
        planner, start = Planner(run.panel), covered_start(run.panel, strategies, None)
        added = [planner.add(each, schedule(run.panel, each, start), run.terms) for each in some]
        planner.run()
        return added

    for each, strategy, shared in zip(options, strategies, plans(strategies), strict=True):
        (alone,) = plans([strategy])
        assert all(map(np.array_equal, shared.targets, alone.targets)), label(each)

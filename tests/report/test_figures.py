import inspect

import matplotlib
import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from matplotlib.path import Path

import portclust as pc
from portclust import plot
from portclust.report import performance, style, trading

pytestmark = pytest.mark.filterwarnings("ignore:Glyph")
TRIALS = pd.DataFrame(
    {"picks": [10, 5, "all", 10, 5], "lag": [1, 1, 1, 1, 2], "sharpe": [1, 2, 3, 2, np.nan]}
)
POINTS = np.array([(3, 0), (9, 5), (2, 7), (5, 0)])
TREE = pc.linkage(np.linalg.norm(POINTS[:, None] - POINTS, axis=2))


@pytest.mark.parametrize("name", plot.__all__)
def test_each_figure_draws_on_the_axes_given(name, ax, result, skill, clusters, regimes):
    draw = getattr(plot, name)
    kind = next(iter(inspect.signature(draw).parameters.values())).annotation
    subjects = [s for s in (result, skill, clusters, regimes) if kind in type(s).__mro__]
    others = {"heat_map": (TRIALS, "picks", "lag"), "dendrogram": (TREE, list("abcd"))}
    assert draw(*subjects or others[name], ax=ax) is ax
    assert ax.has_data()
    ax.figure.draw_without_rendering()  # A ticker read as a formula would raise here.


def test_without_axes_a_figure_is_pyplots(result):
    matplotlib.use("agg")
    from matplotlib import pyplot

    assert plot.equity(result).figure is pyplot.gcf()
    pyplot.close()


def test_each_strategy_has_one_colour_of_its_own(result):
    colours = style.strategy_colours(result.runs)
    for draw in (plot.equity, plot.drawdowns, plot.rolling_volatility, plot.costs):
        lines = draw(result, Figure().subplots()).lines
        assert [line.get_color() for line in lines] == list(colours.values())
    everything = ["own", "own-ungated", *style.BASELINES]
    assert len(set(style.strategy_colours(everything).values())) == len(everything)


def test_figures_add_up_to_the_summary(result):
    summary, years = result.summary, (len(result.equity) - 1) / 252

    def curves(draw):
        return [line.get_ydata() for line in draw(result, Figure().subplots()).lines]

    assert np.allclose([y.min() for y in curves(plot.drawdowns)], summary["max_drawdown"])
    assert np.allclose([y[-1] for y in curves(plot.costs)], summary["costs"] * years)
    baselines = curves(plot.turnover)[1:]
    assert np.allclose([y.sum() for y in baselines], summary["turnover"].iloc[1:] * years)
    growth = (1 + performance.returns_by_year(result)).prod()
    assert np.allclose(growth * 100_000, summary["final_equity"])
    last = result.equity.pct_change().tail(126).std() * 252**0.5
    assert np.allclose([y[-1] for y in curves(plot.rolling_volatility)], last)


def test_the_universes_correlation_needs_no_baseline(prices, result):
    alone = trading.correlations(pc.backtest(prices, baselines=False))
    expected = result.pick_correlations["equal-weight"]
    assert np.allclose(alone[trading.UNIVERSE], expected, equal_nan=True)


def test_the_largest_holdings_and_their_share(result):
    totals = result.targets().sum()
    weights, share = trading.largest_holdings(result, 3)
    assert set(weights) == set(totals.nlargest(3).index)
    assert share == pytest.approx(totals.nlargest(3).sum() / totals.sum())


def test_a_backstep_is_drawn_at_its_own_height_below_its_child(ax):
    plot.dendrogram(TREE, ["a", "b", "$A$", "d"], ax, labels=pc.cut(TREE, 2), picks=["d"])
    links, marks = ax.collections
    root = [(0.5, 2), (0.5, 50**0.5), (2.5, 50**0.5), (2.5, 53**0.5)]
    assert np.allclose(links.get_segments()[-1], root)
    assert np.allclose(marks.get_segments(), [root[1:3]])
    assert len({to_hex(colour) for colour in links.get_colors()}) == 3
    assert [text.get_text() for text in ax.texts] == ["a", "d", "b", r"\$A\$"]
    assert ax.lines[0].get_xdata().tolist() == [1]


def test_a_large_tree_names_only_its_picks_and_none_overlap():
    returns = np.random.default_rng(0).normal(size=(60, 800))
    tickers, ax = [f"S{i}" for i in range(800)], Figure((10, 4)).subplots()
    plot.dendrogram(pc.linkage(pc.correlation_distance(returns)), tickers, ax, picks=tickers[:55])
    boxes = [text.get_window_extent() for text in ax.texts]
    assert {text.get_text() for text in ax.texts} == set(tickers[:55])
    assert all(box.count_overlaps(boxes) == 1 for box in boxes)


def test_each_week_lies_in_its_own_voronoi_cell(regimes, ax):
    cells = plot.weekly_scatter(regimes, ax).collections[-1].get_paths()
    for state, cell in enumerate(cells):
        inside = Path(cell.vertices).contains_points(regimes.points)
        assert np.array_equal(inside, regimes.hindsight.states == state)
    assert "description only" in ax.texts[0].get_text()


def test_flows_mark_every_cluster_that_appears_or_vanishes(clusters, ax):
    plot.cluster_flows(clusters, ax)
    for marker, event in ((">", "appeared"), ("*", "vanished")):
        marked = sum(len(line.get_xdata()) for line in ax.lines if line.get_marker() == marker)
        assert marked == (clusters.events["event"] == event).sum() > 0
    assert len(ax.texts) == len(clusters.members)


def test_a_heat_map_averages_and_orders_numbers_before_words(ax):
    cells = plot.heat_map(TRIALS, "picks", "lag", ax=ax).images[0].get_array()
    assert [label.get_text() for label in ax.get_xticklabels()] == ["5", "10", "all"]
    assert cells.tolist() == [[2, 1.5, 3], [None] * 3]


def test_bad_arguments_name_the_remedy(ax, skill, clusters, regimes):
    for draw, remedy in (
        (lambda: plot.heat_map(TRIALS, "pick", "lag", ax=ax), "mean 'picks'"),
        (lambda: plot.dendrogram(TREE, ["a"], ax), "result of linkage"),
        (lambda: plot.random_picks(skill, ax, figure="sharp"), "mean 'sharpe'"),
        (lambda: plot.period_tree(clusters, ax, linkage="singel"), "mean 'single'"),
        (lambda: plot.linkage_scores(clusters, ax, score="large"), "mean 'largest'"),
        (lambda: plot.index_by_regime(regimes, ax, labels="hind"), "mean 'hindsight'"),
        (lambda: plot.weekly_scatter(regimes, ax, start=99), "from 0 to 20"),
    ):
        with pytest.raises(pc.PortclustError, match=remedy):
            draw()

from types import SimpleNamespace

import matplotlib
import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from matplotlib.path import Path

import portclust as pc
from portclust import plot
from portclust.clustering.shapes import linkage_of, merges_table
from portclust.report import performance, style, trading, trees
from tests.markets import market

pytestmark = pytest.mark.filterwarnings("ignore:Glyph")
TRIALS = pd.DataFrame(
    {"picks": [10, 5, "all", 10, 5], "lag": [1, 1, 1, 1, 2], "sharpe": [1, 2, 3, 2, np.nan]}
)
DAYS = pd.date_range("2020-01-01", periods=4)
SAVER = SimpleNamespace(
    equity=pd.DataFrame({"mine": [100, 160, 50, 0]}, DAYS),
    flows=pd.DataFrame({"mine": [50, -55]}, DAYS[1::2]),
)
POINTS = np.array([(3, 0), (9, 5), (2, 7), (5, 0)])
TREE = pc.linkage(np.linalg.norm(POINTS[:, None] - POINTS, axis=2))


OF_CLUSTERS = ("cluster_flows", "correlation_matrix", "linkage_scores", "period_tree")
OF_REGIMES = ("index_by_regime", "next_week", "regime_durations", "weekly_scatter")


def drawn(draw, *subject, **keywords):
    return draw(*subject, ax=Figure().subplots(), **keywords)


def curves(draw, result, **keywords):
    return [np.asarray(line.get_ydata()) for line in drawn(draw, result, **keywords).lines]


@pytest.mark.parametrize("name", plot.__all__)
def test_each_figure_draws_on_the_axes_given(name, ax, result, skill, capacity, clusters, regimes):
    subjects = {
        "heat_map": (TRIALS, "picks", "lag"),
        "dendrogram": (TREE, list("abcd")),
        "random_picks": (skill,),
        "capacity": (capacity,),
        "savings": (SAVER,),
        **dict.fromkeys(OF_CLUSTERS, (clusters,)),
        **dict.fromkeys(OF_REGIMES, (regimes,)),
    }
    assert getattr(plot, name)(*subjects.get(name, [result]), ax=ax) is ax
    assert ax.has_data()
    ax.figure.draw_without_rendering()  # A ticker read as a formula would raise here.


def test_a_figure_or_a_display_runs_no_further_backtests(prices):
    result = pc.backtest(prices)
    for draw in (plot.equity, plot.rolling_volatility, plot.holdings, plot.periods, plot.tree):
        drawn(draw, result)
    assert "<table" in result._repr_html_() and "_offsets" not in vars(result)


def test_without_axes_a_figure_is_pyplots(result):
    matplotlib.use("agg")
    from matplotlib import pyplot

    assert plot.equity(result).figure is pyplot.gcf()
    pyplot.close()


def test_each_strategy_has_one_colour_of_its_own(result):
    colours = style.strategy_colours(result.runs)
    for draw in (plot.equity, plot.drawdowns, plot.rolling_volatility):
        assert [line.get_color() for line in drawn(draw, result).lines] == list(colours.values())
    everything = ["own", "second", "third", "own-ungated", *style.BASELINES, "min_variance"]
    assert len(set(style.strategy_colours(everything).values())) == len(everything)


def test_figures_add_up_to_the_summary(result):
    summary, years = result.summary, result.run().years
    traders = summary.drop("benchmark")
    assert np.allclose([y.min() for y in curves(plot.drawdowns, result)], summary["max_drawdown"])
    assert np.allclose([y[-1] for y in curves(plot.costs, result)], traders["costs"] * years)
    baselines = [y.sum() for y in curves(plot.turnover, result)[1:]]
    assert np.allclose(baselines, traders["turnover"].iloc[1:] * years)
    growth = (1 + performance.by_year(result, "return")).prod()
    assert np.allclose(growth * 100_000, summary["final_equity"])
    last = result.equity.pct_change().tail(126).std() * 252**0.5
    assert np.allclose([y[-1] for y in curves(plot.rolling_volatility, result)], last)
    worst = [y.min() for y in curves(plot.relative_drawdowns, result)]
    assert np.allclose(worst, traders["relative_drawdown"])
    bars = drawn(plot.costs_by_kind, result).containers
    assert np.allclose(np.sum([bar.datavalues for bar in bars], axis=0), traders["costs"])


def test_savings_show_what_was_paid_in_and_when_it_ran_out():
    value, paid, end = drawn(plot.savings, SAVER).lines
    assert list(value.get_ydata()) == [100, 160, 50, 0]
    assert list(paid.get_ydata()) == [100, 150, 150, 95] and list(end.get_xdata()) == [DAYS[-1]]


def test_relative_equity_covers_what_the_benchmark_covers(prices):
    index = prices.mean(axis=1).loc["2017"]
    result = pc.backtest(prices, benchmark=index, baselines=False)
    ratio = (result.equity["hausdorff"] / index).dropna()
    assert np.allclose(curves(plot.relative_equity, result)[0][: len(ratio)], ratio / ratio.iloc[0])


def test_the_trade_days_give_each_strategys_range(result, skill):
    days = skill.offsets.groupby("strategy", sort=False)["sharpe"]
    for subject in (result, skill):
        ranges = [line.get_xdata() for line in drawn(plot.offsets, subject).lines[::4]]
        assert np.allclose(ranges, days.agg(["min", "max"]))


def test_capacity_shows_each_lead_or_else_the_sharpe_ratio(capacity):
    leads = capacity.filter(like="lead_over_")
    assert np.allclose(curves(plot.capacity, capacity)[:-1], leads.T)
    alone = capacity.drop(columns=leads.columns)
    assert np.allclose(curves(plot.capacity, alone), [capacity["sharpe"]])


def test_sectors_stack_up_to_the_whole(result):
    top = drawn(plot.sector_shares, result).collections[-1].get_paths()[0].vertices[:, 1]
    assert top.max() == pytest.approx(1)


def test_the_tree_from_the_tables_is_that_of_the_last_trade_day(prices):
    result = pc.backtest(prices, pc.Strategy(tranches=3), baselines=False)
    ours, theirs = drawn(plot.tree, result), drawn(plot.tree, result, date=prices.index[-1])
    assert np.allclose(ours.collections[0].get_segments(), theirs.collections[0].get_segments())
    names = [[(t.get_text(), t.get_weight()) for t in ax.texts] for ax in (ours, theirs)]
    assert names[0] == names[1]


@pytest.mark.parametrize("tickers", [list("abcd"), ["#2", "#1", "##1", "d"]])
def test_merges_give_their_tree_back_whatever_the_tickers(tickers):
    assert np.array_equal(linkage_of(merges_table(TREE, tickers), tickers), TREE)


def test_targets_keep_the_trade_days_in_cash():
    result = pc.backtest(market(rows=700), pc.Strategy(exposure={"downward": 0}), baselines=False)
    found, expected = trading.targets(result), result.targets()
    assert (expected.sum(axis=1) == 0).any()
    assert np.array_equal(found, expected[found.columns])


def test_shorts_and_leverage_are_in_sight():
    strategy = pc.Strategy(
        picks="all", max_short=0.5, volatility_target=0.4, max_leverage=2, gate=False
    )
    result = pc.backtest(market(), strategy, baselines=False)
    targets, (low, high) = result.targets(), drawn(plot.exposure, result).get_ylim()
    assert low < targets.clip(upper=0).sum(axis=1).min() < 0
    assert high > targets.clip(lower=0).sum(axis=1).max() > 2
    assert drawn(plot.holdings, result).images[0].get_clim()[0] <= targets.min(axis=None) < 0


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


@pytest.mark.parametrize("stocks", [31, 900])
def test_a_tree_of_clusters_names_every_leaf_and_counts_every_stock(stocks):
    returns = np.random.default_rng(0).normal(size=(40, stocks))
    tree, tickers = pc.linkage(pc.correlation_distance(returns)), [f"S{i}" for i in range(stocks)]
    labels, ax = pc.cut(tree, round(2 * stocks**0.5)), Figure((4.4, 3)).subplots()
    trees.cluster_dendrogram(tree, tickers, labels, ["S7"], ax)
    boxes, names = zip(*((t.get_window_extent(), t.get_text()) for t in ax.texts), strict=True)
    assert all(box.count_overlaps(boxes) == 1 for box in boxes)
    assert sum(1 + int(name.partition("+")[2] or 0) for name in names) == stocks
    assert [t.get_text().split()[0] for t in ax.texts if t.get_weight() == "bold"] == ["S7"]
    top, members = trees.top_of_tree(tree, len(names))
    for clusters in (2, len(names) - 1):
        ours = np.empty(stocks, int)
        for group, label in zip(members, pc.cut(top, clusters), strict=True):
            ours[group] = label
        assert len(set(zip(ours, pc.cut(tree, clusters), strict=True))) == clusters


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


def test_bad_arguments_name_the_remedy(ax, prices, result, skill, clusters, regimes):
    plain = pc.backtest(prices, baselines=False)
    for draw, remedy in (
        (lambda: plot.relative_equity(plain, ax), "Give the backtest a benchmark"),
        (lambda: plot.factor_loadings(plain, ax), "Give the backtest factors"),
        (lambda: plot.sector_shares(plain, ax), "Give the backtest sectors"),
        (lambda: plot.capacity(plain, ax), r"result.capacity\(\)"),
        (lambda: plot.capacity(TRIALS, ax), r"result.capacity\(\)"),
        (lambda: plot.random_picks(plain, ax), r"result.skill\(\)"),
        (lambda: plot.equity(clusters, ax), "this ClusterHistory has none"),
        (lambda: plot.holdings(plain, ax, most=0), "from 1"),
        (lambda: plot.periods(plain, ax, figure="returns"), "mean 'return'"),
        (lambda: plot.diversification(plain, ax, figure="bet"), "mean 'bets'"),
        (lambda: plot.largest_cluster(plain, ax, of="risks"), "mean 'risk'"),
        (lambda: plot.sector_shares(result, ax, name="equal weight"), "mean 'equal-weight'"),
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


def test_rolling_volatility_is_from_the_same_returns_as_the_summary():
    result = pc.backtest(market(8, 700), pc.Strategy(lookback=60), return_days=3, baselines=False)
    last = result.unit_value.pct_change(3).tail(126).std() * (252 / 3) ** 0.5
    assert np.allclose([y[-1] for y in curves(plot.rolling_volatility, result)], last)

import copy
from html import escape
from pathlib import Path

import pytest

import portclust as pc

VERSION_1 = Path(__file__).parents[1] / "stored/1"


def shown(thing):
    html = thing._repr_html_()
    assert "<table" in html and "<b>" not in html and "<style" not in html
    assert "object at 0x" not in repr(thing)
    return html


def test_a_result_shows_its_summary_and_the_benchmark(result):
    html, ours = shown(result), result.summary.iloc[0]
    assert escape(result.name) in html
    assert f">{ours['final_equity']:,.0f}<" in html and f">{ours['tracking_error']:.1%}<" in html


def test_skill_and_histories_show_their_findings(skill, clusters, regimes):
    for thing in (skill, clusters, regimes):
        assert thing.findings[0].split("'")[-1] in shown(thing)


def test_weights_show_with_their_orders(prices):
    found = pc.next_weights(prices, holdings={"<b>x</b>": 100}, cash=1e5)
    html = shown(found)
    assert all(f">{weight:.2%}<" in html for weight in found.weights)
    assert html.count("<tr>") == len(found.weights) + len(found.orders) + 2


def test_a_sweep_shows_each_accounts_best(prices):
    swept = pc.sweep(prices, {"name": ["<b>x</b>", "y"]}, cost_bps=[0, 50], workers=1)
    assert shown(swept).count("<table") == 2


@pytest.mark.parametrize("kind", ["backtest", "sweep", "clusters", "regimes"])
def test_a_folder_shows_its_kind_and_its_tables(kind, folders):
    stored = pc.load(folders[kind])
    assert all(f"A {kind} folder" in text for text in (shown(stored), repr(stored)))
    assert set(stored.tables) <= set(dir(copy.deepcopy(stored)))


def test_earlier_folders_and_those_of_weights_show_too(prices, tmp_path):
    weights = pc.next_weights(prices, holdings={"$A$": 10}, cash=1e5).save(tmp_path / "weights")
    for folder in (*VERSION_1.iterdir(), weights):
        assert f"A {folder.name} folder" in shown(pc.load(folder))

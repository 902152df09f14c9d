import json

import pandas as pd
import pytest

import portclust as pc
from portclust.cli.main import main
from tests.markets import market, traded_value
from tests.options import SECTORS

PRICES = market(rows=700)
MEMO = (
    "prices.csv --strategy steady --benchmark index.csv --factors factors.csv --sectors "
    "sectors.csv --cash-rate 0.02 --periods spring=2016-03:2016-05"
)


@pytest.fixture
def printed(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "100")
    PRICES.to_csv("prices.csv")
    PRICES.mean(axis=1).rename("INDEX").to_csv("index.csv")
    PRICES[["S00", "S01"]].pct_change()[1:600].to_csv("factors.csv")
    pd.Series(SECTORS, name="sector").rename_axis("ticker").to_csv("sectors.csv")

    def command(line, name="backtest"):
        assert main([name, *line.split(), "--no-report"]) == 0
        return capsys.readouterr().out

    return command


def assert_fits_one_screen(text):
    assert len(text.splitlines()) <= 55 and max(map(len, text.splitlines())) <= 100


def test_the_answer_fits_one_screen_and_the_details_and_json_hold_the_rest(printed):
    answer, details = printed(f"{MEMO} --out out"), printed(f"{MEMO} --details")
    content, stored = json.loads(printed(f"{MEMO} --json")), pc.load("out")
    assert_fits_one_screen(answer)
    assert "p = " not in answer and "The factors cover only" in answer
    text = " ".join(details.split())
    for name in ("verdict", "caveats", "findings"):
        assert content[name] == stored.run[name] and all(line in text for line in content[name])
    for name in ("summary", "evidence", "blend_evidence", "offsets", "costs", "factors", "periods"):
        found, table = pd.DataFrame(content[name]), stored.tables[name].select_dtypes(float)
        pd.testing.assert_frame_equal(
            found[list(table)].astype(float), table.reset_index(drop=True)
        )
    ours, spring = content["summary"][0], stored.periods.query("period == 'spring'").iloc[0]
    ratios = stored.offsets.query("strategy == 'steady' and offset != 'blend'")["sharpe"]
    assert f"{ours['sharpe']:.2f} {ratios.min():.2f} to {ratios.max():.2f}" in text
    assert f"steady {ours['tracking_error']:.1%} {ours['information_ratio']:.2f}" in text
    assert f"2016-05-31 {spring['index_return']:+.1%} {spring['return']:+.1%}" in text


def test_presets_and_files_run_side_by_side_under_the_same_flags(printed, tmp_path):
    (tmp_path / "mine.toml").write_text('rebalance = "quarter"\n[account]\ncost_bps = 30')
    line = "prices.csv --strategy defensive --strategy mine.toml --picks 3 --no-baselines --json"
    found = {row["strategy"]: row["final_equity"] for row in json.loads(printed(line))["summary"]}
    strategies = [pc.Strategy.preset("defensive"), pc.Strategy(rebalance="quarter")]
    expected = pc.backtest(
        PRICES, [each.replace(picks=3) for each in strategies], cost_bps=30, baselines=False
    )
    assert found == pytest.approx(expected.equity.iloc[-1].to_dict())


def test_suspect_prices_are_the_first_sentence(printed, tmp_path):
    prices = PRICES.copy()
    prices.iloc[-3:, :3] *= 3
    prices.to_csv("bad.csv")
    (tmp_path / "grid.toml").write_text('picks = "all"\nweights = ["equal", "risk_parity"]')
    for text in (
        printed("bad.csv --picks all --weights equal"),
        printed("bad.csv --grid grid.toml --out out", "sweep"),
    ):
        assert text.split("\n\n")[1].startswith("- Suspect prices changed the final equity")


def test_volume_from_the_price_file_serves_a_sweep_its_best_file_and_capacity(printed, tmp_path):
    volume = traded_value(PRICES)
    columns = {"Close": PRICES.stack(), "Volume": (volume / PRICES).stack()}
    pd.DataFrame(columns).rename_axis(["Date", "Ticker"]).to_csv("long.csv")
    (tmp_path / "grid.toml").write_text("picks = [3, 4]\n[account]\nvolume = true\ncapital = 1e7")
    printed("long.csv --grid grid.toml --out swept", "sweep")
    line = "long.csv --strategy swept/best.toml --baselines equal-weight --capacity 1e5,10M"
    text, trials = " ".join(printed(f"{line} --out out").split()), pc.load("swept").trials
    stored, best = pc.load("out"), trials.loc[trials["rank"].idxmin()]
    assert stored.capacity["sharpe"].iloc[1] == stored.summary["sharpe"].iloc[0] == best["sharpe"]
    assert f"10M {best['cagr']:.1%} {best['sharpe']:.2f} {best['costs']:.2%}" in text
    assert stored.run["capacity_finding"] in text and stored.costs["impact"].min() > 0

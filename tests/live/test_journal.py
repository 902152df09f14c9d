"""A journal keeps the settings and the days, through Python and through the command."""

import shutil
import threading
from pathlib import Path

import pandas as pd
import pytest

import portclust as pc
from portclust.cli.main import main
from tests.markets import market

PRICES = market(12, 200)
SHORT = pc.Strategy(lookback=60, gate=False)
STORED = Path(__file__).parents[1] / "stored"


def filled(found):
    """The account once its orders have filled at the last prices."""
    positions = found.snapshot.positions
    return {"holdings": positions["held"] + positions["ordered"], "cash": found.cash_after}


@pytest.fixture
def begun(tmp_path):
    """The arguments for a journal's second day."""
    sectors = pd.Series("A", PRICES.columns).rename_axis("ticker")
    settings = {
        "exclude": ["S03"],
        "sectors": sectors,
        "cash_buffer": 0.1,
        "journal": tmp_path / "j",
    }
    first = pc.next_weights(PRICES[:"2015-04"], SHORT.replace(picks=4), cash=1e6, **settings)
    return {"prices": PRICES[:"2015-05"], "journal": tmp_path / "j", **filled(first)}


def test_the_settings_and_the_tables_are_kept_and_a_change_must_be_confirmed(begun):
    found = pc.next_weights(**begun)
    assert len(found.weights) == 4 and found.provenance["account"]["exclude"] == ["S03"]
    assert found.provenance["account"]["sectors"] and found.cash_after > 90_000
    changes = {"strategy": SHORT.replace(picks=5), "exclude": ["S03", "S04"]}
    with pytest.raises(pc.ReconciliationError, match=r"picks: It was 4 .* is 5") as error:
        pc.next_weights(**begun, **changes, accept="exclude")
    assert list(error.value.breaks) == ["picks"]
    pc.next_weights(**begun, **changes, accept=["exclude", "picks"])
    assert len(pc.next_weights(**begun).weights) == 5
    with pytest.raises(pc.ReconciliationError, match=r"cash_buffer: It was 0.1 .* is 0.5"):
        pc.next_weights(**begun, cash_buffer=0.5)


def test_a_day_that_is_run_again_is_replaced_unless_its_orders_have_filled(begun):
    journal, first, again = begun["journal"], pc.next_weights(**begun), pc.next_weights(**begun)
    pd.testing.assert_frame_equal(first.orders, again.orders)
    assert sorted(f.name for f in journal.iterdir()) == ["2015-05-01", "2015-06-01"]
    with pytest.raises(pc.ReconciliationError, match="orders of 2015-06-01 have been filled"):
        pc.next_weights(**begun | filled(again))
    with pytest.raises(pc.SettingsError, match="runs to 2015-06-01"):
        pc.next_weights(**begun, trade_date="2015-05-15")
    (journal / "2015-06-01" / "orders.csv").write_text("as edited for the broker")
    assert len(pc.next_weights(PRICES[:"2015-06"], journal=journal, **filled(again)).orders)


def test_between_trade_days_there_are_orders_only_for_a_flow(begun):
    today = begun | {"trade_date": "2015-05-13"}
    found = pc.next_weights(**today)
    assert found.orders.empty and "No trade is due" in found.heading[2]
    assert str(found.next_trade_date) == "2015-06-01"
    for flow, action in ((300_000, "buy"), (-300_000, "sell")):
        found = pc.next_weights(**today | {"cash": begun["cash"] + flow}, flow=flow)
        assert set(found.orders["action"]) == {action} and set(found.orders["reason"]) == {"flow"}
        assert found.cash_after >= 0 and abs(found.orders["value"].sum()) > 190_000


def test_a_crash_or_a_second_run_at_once_loses_nothing(begun, monkeypatch):
    errors, before = [], pc.next_weights(**begun).orders

    def second_run():
        with pytest.raises(pc.OutputError, match="Another portclust run") as error:
            pc.next_weights(**begun)
        errors.append(error)

    def interrupted(*_):
        thread = threading.Thread(target=second_run)
        thread.start()
        thread.join()
        raise KeyboardInterrupt

    monkeypatch.setattr("portclust.files.output.write_manifest", interrupted)
    with pytest.raises(KeyboardInterrupt):
        pc.next_weights(**begun, cash_buffer=0.5, accept="cash_buffer")
    assert errors
    assert pc.load(begun["journal"] / "2015-06-01").orders["shares"].tolist() == list(
        before["shares"]
    )


def test_a_users_function_must_be_given_again_and_another_folder_is_left_alone(tmp_path):
    strategy = SHORT.replace(gate=lambda market: 0.5)
    first = pc.next_weights(PRICES[:"2015-04"], strategy, cash=1e5, journal=tmp_path / "j")
    today = {"journal": tmp_path / "j", **filled(first)}
    with pytest.raises(pc.SettingsError, match="cannot keep gate"):
        pc.next_weights(PRICES[:"2015-05"], **today)
    assert pc.next_weights(PRICES[:"2015-05"], strategy, **today).exposure == 0.5
    with pytest.raises(pc.OutputError, match="neither empty nor a journal"):
        pc.next_weights(PRICES, SHORT, cash=1e5, journal=tmp_path)


@pytest.mark.parametrize("in_place", [False, True])
def test_a_folder_of_format_2_starts_a_journal_and_is_reconciled(in_place, tmp_path):
    old = shutil.copytree(STORED / "2" / "weights", tmp_path / "old")
    stored = pc.load(old)
    held = stored.orders.set_index("ticker")["target"]
    start = {"journal": old} if in_place else {"journal": tmp_path / "new", "previous": old}
    day = pd.Timestamp(stored.run["trade_date"]) + pd.DateOffset(days=7)
    today = {"prices": pc.sample_prices(), "trade_date": day, "cash": stored.run["cash_after"]}
    with pytest.raises(pc.ReconciliationError, match=f"{held.idxmax()}.*missing from the export"):
        pc.next_weights(**today, **start, holdings=held.drop(held.idxmax()))
    for given in (start, {"journal": start["journal"]}):
        found = pc.next_weights(**today, **given, holdings=held)
        assert f"The state is that of {stored.run['trade_date']}." in found.notes
        assert found.provenance["strategy"]["tranches"] == stored.run["strategy"]["tranches"]


def test_the_command_starts_a_journal_from_the_samples_folder_and_adds_up_flows(tmp_path):
    old = pc.load(STORED / "2" / "weights")
    old.orders.set_index("ticker")["target"].rename("shares").to_csv(tmp_path / "h.csv")
    day = f"{pd.Timestamp(old.run['trade_date']) + pd.DateOffset(days=7):%Y-%m-%d}"
    flags = {"journal": tmp_path / "j", "previous": STORED / "2" / "weights", "trade-date": day}
    flags |= {"holdings": tmp_path / "h.csv", "cash": old.run["cash_after"] + 30_000}
    command = ["weights", *(f"--{name}={value}" for name, value in flags.items())]
    assert main([*command, "--flow", "50000", "--flow", "-20000"]) == 0
    assert pc.load(tmp_path / "j" / day).run["snapshot"]["flow"] == 30_000


def test_the_routine_and_the_review_on_the_command_line(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    PRICES[:"2015-04"].to_csv("prices.csv", sep=";", decimal=",")
    first = "weights prices.csv --decimal comma --lookback 60 --no-gate --exclude S03 --cash 1e6"
    assert main([*first.split(), "--journal", "acct"]) == 0
    last = pc.load("acct/2015-05-01")
    held = last.orders.set_index("ticker")["target"].rename("shares")
    held["CASH"] = last.run["cash_after"] + 50_000
    held.to_csv("export.csv")
    PRICES[:"2015-05"].to_csv("prices.csv", sep=";", decimal=",")
    routine = ["weights", "--journal", "acct", "--holdings", "export.csv", "--exclude", "S04"]
    assert main(routine) == 2
    assert "- exclude: It was S03 on 2015-05-01, and is S03, S04 now." in capsys.readouterr().err
    assert main([*routine, "--accept", "exclude", "--flow", "5e4"]) == 0
    assert "The next trade day is 2015-07-01" in capsys.readouterr().out

    assert main(["review", "acct", "--out", "review"]) == 0
    assert "50,000 paid in" in capsys.readouterr().out
    stored = pc.load("review")
    assert stored.report() == Path("review/report.html").read_text(encoding="utf-8")
    assert stored.attribution["return"].tolist() == pytest.approx(
        list(pc.review("acct").attribution)
    )


def test_the_help_shows_only_what_affects_orders(capsys):
    with pytest.raises(SystemExit):
        main(["weights", "--help"])
    text = capsys.readouterr().out
    assert "--max-weight" in text and "--lot-size" in text
    assert not any(f"--{flag} " in text for flag in ("baselines", "factors", "periods", "fee-bps"))

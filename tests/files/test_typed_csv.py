import datetime as dt
import json

import numpy as np
import pandas as pd
import pytest

import portclust as pc
from portclust.files.typed_csv import layout_of, read_csv, write_csv
from tests.markets import ragged

DAYS = pd.bdate_range("2024-01-01", periods=4, name="day")
EVERY_TYPE = pd.DataFrame(
    {
        "offset": pd.array([0, 5, "blend", -3], object),
        "period": ["2008", "0700", "NA", "true"],
        "reason": ["", None, "=1+1", "'quoted"],
        "date": ['a,"b"', "two\nlines\r\n", " é日本 ", "-"],
        "peak": DAYS.as_unit("s").where([True, False, True, True]),
        "moment": DAYS.as_unit("ns") + pd.Timedelta("90min 1ns"),
        "zoned": DAYS.tz_localize("Asia/Tokyo"),
        "month": DAYS.to_period("M"),
        "span": DAYS - DAYS[0],
        "whole": [1.0, 2.0, -0.0, 1e22],
        "figure": [0.1 + 0.2, np.nan, -np.inf, 5e-324],
        "single": np.float32([0.1, 1 / 3, np.nan, 2]),
        "count": [2**62 + 1, -1, 0, 7],
        "flag": [True, False, True, True],
        "maybe": pd.array([2**62 + 1, None, 3, 4], "Int64"),
        "unsure": pd.array([True, None, False, True], "boolean"),
        "setting": pd.array([1, 1.0, True, "all"], object),
        "objects": pd.array([dt.date(2024, 1, 2), None, ["a", 1], np.float64(-0.5)], object),
        "holes": pd.array(["a", np.nan, "5", -1], object),
        "nothing": pd.array([None] * 4, "str"),
        "grade": pd.Categorical(["-b", "a", None, "a"], ["c", "-b", "a"], ordered=True),
        "level": pd.Categorical([1.0, 2.5, 1.0, None]),
    }
)
FIGURES = np.arange(8.0).reshape(4, 2)
TABLES = {
    "every type": EVERY_TYPE,
    "no rows": EVERY_TYPE[:0],
    "some rows": EVERY_TYPE.iloc[[3, 1]],
    "two levels": EVERY_TYPE.set_index(["period", "peak"]),
    **{f"by {name}": EVERY_TYPE[[name]].assign(x=1).set_index(name) for name in EVERY_TYPE},
    "one column with holes": EVERY_TYPE[["reason"]],
    "no columns": pd.DataFrame(index=DAYS),
    "nothing": pd.DataFrame(),
    "names that clash": pd.DataFrame(FIGURES, DAYS, ["day", "day"]),
    "odd names": pd.DataFrame(FIGURES, DAYS, ["", "=a\rb"]),
    "numbered columns": pd.DataFrame(FIGURES, columns=pd.Index([-1, 7], name="trial")),
    "dated columns": pd.DataFrame(FIGURES, columns=DAYS[:2]),
    "two headers": pd.DataFrame(FIGURES, columns=pd.MultiIndex.from_product([["a"], [1, 2]])),
}


@pytest.mark.parametrize("name", TABLES)
def test_a_table_reads_back_equal(name, tmp_path):
    table, file = TABLES[name], tmp_path / "table.csv"
    write_csv(table, file)
    found = read_csv(file.read_bytes(), json.loads(json.dumps(layout_of(table), allow_nan=False)))
    pd.testing.assert_frame_equal(found, table, check_exact=True)
    if "setting" in table:
        assert list(map(type, found["setting"])) == list(map(type, table["setting"]))


def test_every_kind_of_result_reads_back_equal_and_has_no_unnamed_column(tmp_path):
    prices, strategy = ragged(rows=800), pc.Strategy(lookback=60)
    backtest = pc.backtest(prices, strategy)
    skill, live = backtest.skill(3), pc.next_weights(prices, strategy, cash=1000)
    grid = {"picks": [3, "all"], "gate": [True, False], "max_weight": [None, 0.5]}
    results = {
        "backtest": backtest,
        "clusters": pc.cluster_history(prices),
        "regimes": pc.regime_history(prices),
        "sweep": pc.sweep(prices, grid, tmp_path / "sweep", report=False),
        "weights": live,
    }
    backtest.save(tmp_path / "backtest", report=False, skill=skill)
    results["clusters"].save(tmp_path / "clusters", report=False)
    results["regimes"].save(tmp_path / "regimes", report=False)
    live.save(tmp_path / "weights")
    special = {("backtest", name): table for name, table in skill.tables().items()}
    special["weights", "market"] = live.memory.market.rename("level").rename_axis("date")
    special |= {("weights", n): getattr(live, n).reset_index() for n in ("weights", "orders")}
    special["weights", "holdings"] = live.snapshot.positions.reset_index()
    for kind, result in results.items():
        for name, table in pc.load(tmp_path / kind).tables.items():
            expected = pd.DataFrame(
                special[kind, name] if (kind, name) in special else getattr(result, name)
            )
            pd.testing.assert_frame_equal(table, expected, check_exact=True, obj=name)
            assert not (tmp_path / kind / f"{name}.csv").read_text().startswith(","), name

import pandas as pd

import portclust as pc
from portclust.live.attribution import PARTS
from portclust.live.review import findings_of, summary_of


def test_a_review_with_flows_and_every_caveat_prints_on_one_page(printed_pages):
    periods = pd.DataFrame(0.001, pd.date_range("2020", periods=50, freq="W"), list(PARTS))
    periods = periods.assign(equity=1e6, flow=100.0, account=0.005, model=0.001)
    summary, parts = summary_of(periods), periods[list(PARTS)].sum().rename("return")
    findings, caveats = findings_of(summary, parts, periods), ["<b>word</b> " * 15] * 5
    html = pc.Review(summary, parts, periods, "50 runs", findings, caveats).report()
    assert printed_pages(html) == 1 and "<b>word" not in html

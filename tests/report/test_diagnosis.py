import portclust as pc
from tests.markets import market


def test_a_diagnosis_prints_on_one_page_and_again_from_its_folder(printed_pages, tmp_path):
    prices = market(rows=400, stocks=60).rename(columns={"S00": "<b>$1$"})
    sectors = {ticker: f"Sector {n % 9}" for n, ticker in enumerate(prices)}
    weights = dict.fromkeys([*prices.columns[:39], "UNPRICED"], 0.025)
    found = pc.diagnose(prices, weights, sectors=sectors, swaps=8)
    html = (found.save(tmp_path / "found") / "report.html").read_text(encoding="utf-8")
    assert printed_pages(html) == 1
    assert "<b>$1$" not in html + found._repr_html_()
    assert pc.load(tmp_path / "found").report() == html

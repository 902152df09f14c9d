"""What a strategy does, and how it was tested, in paragraphs made from the settings.

No setting can be left out. One that is not at its default, and whose value no sentence of the
paragraph has stated, is listed at the paragraph's end. So a new setting needs no code here.
"""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import PurePath
from string import Formatter
from typing import Any

from portclust._util.text import in_words
from portclust.settings.account import Account
from portclust.settings.base import Settings
from portclust.settings.files import plain
from portclust.settings.strategy import Strategy

MOST_ITEMS = 8  # of a list or a table that a setting holds
# What the rows of the prices are, by the least number of them in a year.
ROW_UNITS = ((300, "days"), (100, "trading days"), (30, "weeks"), (0, "months"))
DEFAULT_WINDOWS = {"weeks": "two years", "months": "five years"}  # and of days, a year
SCHEDULES = {
    **{period: f"Each {period}" for period in ("week", "month", "quarter", "year")},
    "month_end": "At each month's end",
    "quarter_end": "At each quarter's end",
}
DISTANCES = {
    "pearson": "returns",
    "spearman": "ranked returns",
    "residual": "returns beyond the market's",
}
REPRESENTATIVES = {
    "least_volatile": "the least volatile stock",
    "medoid": "the most typical stock",
    "momentum": "the stock with the most momentum",
}
SELECTIONS = {
    "low_volatility": "the least volatile stocks",
    "least_risk": "the stocks that have the least risk together",
}
OBJECTIVES = {
    "min_variance": "for the least variance",
    "max_diversification": "for the greatest diversification",
    "risk_parity": "so that each carries the same risk",
    "min_cvar": "for the least expected shortfall (CVaR)",
    "mean_variance": "for the best balance of expected return and variance",
    "max_sharpe": "for the highest Sharpe ratio",
    "min_tracking_error": "to follow the benchmark most closely",
    "equal": "equally",
    "inverse_volatility": "in inverse proportion to their volatility",
}
COVARIANCES = {
    "sample": ", by the sample covariance",
    "oas": ", by the OAS shrinkage covariance",
    "exponential": ", by a covariance that favours recent returns",
    "factor": ", by a covariance that leans on one market factor",
}
LIMITS = (
    "at least {min_weight:%} in each stock",
    "at most {max_weight:%} in a stock",
    "positions of at most {max_volume_days} times a day's volume",
    "a tracking error of at most {max_tracking_error:%}",
    "turnover of at most {max_turnover:%} in a rebalance",
    "short positions of at most {max_short:%}",
)
REGIMES = {
    "upward": "rising",
    "low_upward": "gently rising",
    "no_trend": "trendless",
    "low_downward": "gently falling",
    "downward": "falling",
}
COSTS = (
    "a commission of at least {min_commission} an order",
    "a fee of {fee_bps} basis points a year",
)
LOTS = {None: "", 0: "It trades fractions of shares.", 1: "It trades whole shares."}
INPUTS = (
    "benchmark {benchmark:%}",
    "market index from {market}",
    "index members from {membership}",
    "sectors from {sectors:table}",
    "listings from {listings:table}",
    "volume from {volume}",
    "factors from {factors}",
    "own data {data}",
)


class Paragraph(Formatter):
    """Words a group of settings, as run.json holds them, and tracks which it has stated."""

    def __init__(self, model: type[Settings], values: Mapping[str, Any]) -> None:
        self.defaults: dict[str, Any] = plain(dict(model()))
        self.values = self.defaults | dict(values)
        self._stated_in: dict[str, str] = {}

    def is_set(self, name: str) -> bool:
        """Whether it differs from its default."""
        return bool(self.values.get(name) != self.defaults.get(name))

    def states(self, name: str, text: str) -> str:
        """Record that `text` gives the setting's value, and return it."""
        self._stated_in[name] = text
        return text

    def fill(self, template: str) -> str:
        """The template with each `{setting}` filled in.

        `{setting:%}` gives percentages, and `{setting:table}` does not spell a mapping out.
        """
        text = self.vformat(template, (), self.values)
        for name in self._names(template):
            self.states(name, text)
        return text

    def if_set(self, template: str) -> str:
        """The template filled in, or nothing if its settings are at their defaults."""
        return self.fill(template) if any(map(self.is_set, self._names(template))) else ""

    def choose(self, name: str, phrases: Mapping[Any, str], otherwise: str = "") -> str:
        """The phrase for the setting's value, or else the template `otherwise` filled in."""
        for value, phrase in phrases.items():
            if value == self.values.get(name):
                return self.states(name, phrase)
        return self.fill(otherwise)

    def text(self, sentences: Iterable[str]) -> str:
        """The sentences, and then every setting that is set and that they leave out."""
        text = " ".join(filter(None, sentences))
        stated = {name for name, phrase in self._stated_in.items() if phrase and phrase in text}
        others = [
            f"{name} = {written(value)}"
            for name, value in self.values.items()
            if self.is_set(name) and name not in stated
        ]
        return f"{text} Other settings: {'; '.join(others)}." if others else text

    def format_field(self, value: Any, format_spec: str) -> str:
        if format_spec == "table" and isinstance(value, Mapping):
            return "a table"
        return written(value, percent=format_spec == "%")

    def _names(self, template: str) -> list[str]:
        return [name for _, name, _, _ in self.parse(template) if name]


def written(value: Any, percent: bool = False, most: int = MOST_ITEMS) -> str:
    """A setting's value for a reader. A file has only its name, since the page may be sent on."""

    def listed(items: list[str]) -> str:
        more = [f"{len(items) - most:,} more"] if len(items) > most else []
        return in_words([*items[:most], *more]) if items else "none"

    def entry(name: str, item: Any) -> str:
        text = written(item, percent, most)
        return f"{name} ({text})" if isinstance(item, Mapping | list | str) else f"{name} {text}"

    if isinstance(value, Mapping):
        return listed([entry(name, item) for name, item in value.items()])
    if isinstance(value, list):
        return listed([written(item, percent, most) for item in value])
    if value is None or isinstance(value, bool):
        return {None: "not set", True: "yes", False: "no"}[value]
    if isinstance(value, int | float):
        return f"{100 * value:.6g}%" if percent else f"{value:,.15g}"
    if value in ("<DataFrame>", "<Series>"):
        return "a table"
    return PurePath(value).name if PurePath(value).is_absolute() else str(value)


def row_unit(provenance: Mapping[str, Any]) -> str:
    """What the rows of the prices are, in the plural: "trading days", "weeks" and so on."""
    per_year = provenance["data"]["periods_per_year"]
    return next(unit for least, unit in ROW_UNITS if per_year >= least)


def strategy_paragraph(provenance: Mapping[str, Any], gated: bool) -> str:
    """What the first strategy does. `gated` is whether the regime gate was read at all."""
    words, rows = Paragraph(Strategy, provenance["strategy"]), row_unit(provenance)
    when = _schedule(words, rows)
    window = words.if_set(f"{{lookback}} {rows}") or DEFAULT_WINDOWS.get(rows, "year")
    if isinstance(words.values["weights"], Mapping):
        mix = words.states("picks", words.fill("rebalances to {weights:%}"))
        holding = [f"{when}, {_subject(words)} {mix}."]
    else:
        holding = [f"{when}, {_subject(words)} {_picks(words, window)}.", _weights(words)]
    return words.text([*holding, *_limits(words), _gate(words, gated)])


def account_paragraph(provenance: Mapping[str, Any]) -> str:
    """The account that the backtest simulated, and the side tables that it read."""
    words = Paragraph(Account, provenance["account"])
    start = words.fill("The test starts with {capital}") + words.if_set(" {currency}")
    dates = words.if_set(" from {start}") + words.if_set(" until {end}")
    costs = [words.fill("{cost_bps} basis points of each trade"), *map(words.if_set, COSTS)]
    if not isinstance(words.values["cost_bps"], int | float):
        costs[0] = words.fill("trading costs by stock ({cost_bps})")
    if words.is_set("volume") and words.values["impact"] != 0:
        costs.insert(1, "market impact")
    flows = words.values.get("flows")
    if isinstance(flows, int | float) and flows:
        verb = "paid in" if flows > 0 else "taken out"
        savings = words.states("flows", f"Each month, {written(abs(flows))} is {verb}.")
    else:
        savings = words.if_set("Money is paid in and taken out as in {flows}.")
    number = isinstance(words.values["cash_rate"], int | float)
    interest = (
        "Cash earns {cash_rate:%} a year." if number else "Cash earns the rate in {cash_rate}."
    )
    inputs = "; ".join(filter(None, map(words.if_set, INPUTS)))
    rates = {False: "The prices were already in one currency."}
    return words.text(
        [
            f"{start}{dates}, and pays {in_words(filter(None, costs))}.",
            savings,
            words.choose("lot_size", LOTS, "It trades lots of {lot_size} shares."),
            words.choose("cash_rate", {0: "Cash earns nothing."}, interest),
            words.choose("fx", rates, "Exchange rates are from {fx}.")
            if words.is_set("fx")
            else "",
            inputs and f"Inputs: {inputs}.",
        ]
    )


def _subject(words: Paragraph) -> str:
    return words.if_set("{name}") or "the strategy"


def _schedule(words: Paragraph, rows: str) -> str:
    dated = isinstance(words.values["rebalance"], list)
    if words.values["rebalance"] == 1:
        return words.states("rebalance", f"Each {rows.removesuffix('s')}")
    return words.choose(
        "rebalance", SCHEDULES, "On {rebalance}" if dated else f"Every {{rebalance}} {rows}"
    )


def _picks(words: Paragraph, window: str) -> str:
    """From the screens to the picks."""
    screens = [
        words.states(setting, in_words(_screens(kept, end)))
        for setting, end in (("keep_lowest", "lowest"), ("keep_highest", "highest"))
        if (kept := words.values[setting])
    ]
    stocks = in_words(screens) if screens else "the eligible stocks"
    if words.values["picks"] == "all":
        return words.states("picks", f"holds all of {stocks}")
    count = words.if_set(" ({picks} of them)")
    if words.values["selection"] != "distant":
        chosen = words.choose("selection", SELECTIONS, "stocks by the rule {selection}")
        return f"picks {chosen}{count} from {stocks}"
    returns = words.choose("distance", DISTANCES, "returns, by the measure {distance},")
    linkage = words.states("linkage", f"{words.values['linkage'].capitalize()} linkage")
    one = words.choose("representative", REPRESENTATIVES, "the stock highest in {representative}")
    return (
        f"sorts {stocks} into clusters whose {returns} moved together over the past {window} "
        f"({linkage}). It picks {one} from each of the clusters that lie furthest apart{count}"
    )


def _screens(kept: Mapping[str, float], end: str) -> Iterator[str]:
    for measure, amount in kept.items():
        part = f"{written(amount, percent=True)} of" if amount < 1 else written(amount)
        yield f"the {part} stocks with the {end} {measure}"


def _weights(words: Paragraph) -> str:
    rule = words.choose("weights", OBJECTIVES, "by {weights}")
    return f"It weights them {rule}{words.choose('covariance', COVARIANCES)}."


def _limits(words: Paragraph) -> Iterator[str]:
    if limits := "; ".join(filter(None, [*map(words.if_set, LIMITS), *_group_limits(words)])):
        yield f"Its limits: {limits}."
    if target := words.if_set("It scales the holdings to a volatility of {volatility_target:%}"):
        yield f"{target}{words.if_set(', with leverage of up to {max_leverage} times')}."
    yield words.if_set(
        "It trades only when a weight is more than {band:%} of the account away from its target."
    )
    yield words.if_set("The money is split into {tranches} parts that trade on different days.")


def _group_limits(words: Paragraph) -> Iterator[str]:
    for end, side in (("min", "at least"), ("max", "at most")):
        sectors, groups = (words.values[f"{kind}_{end}"] for kind in ("sector", "group"))
        for kind, limits in (("sector", sectors and {"sector": sectors}), ("group", groups)):
            phrases = [
                f"by {grouping}, {side} {written(limit, percent=True)}"
                if isinstance(limit, Mapping)
                else f"{side} {written(limit, percent=True)} in each {grouping}"
                for grouping, limit in (limits or {}).items()
            ]
            yield words.states(f"{kind}_{end}", "; ".join(phrases))


def _gate(words: Paragraph, gated: bool) -> str:
    if words.values["gate"] is False:
        return words.states("gate", "It does not time the market.")
    weekly = words.choose("gate_every", {"week": " each week"})
    if isinstance(words.values["gate"], str):
        return words.fill("The rule {gate} sets the share that is invested") + f"{weekly}."
    if not gated:
        return ""
    signs = {"returns": "latest weekly returns", "risk": "recent return and risk"}
    reads = words.choose("regime_features", signs, "{regime_features}")
    penalty = words.if_set(", slow to switch (jump penalty {jump_penalty})")
    exposures = words.values["exposure"]
    cuts = [
        f"{written(share, percent=True)} in a {REGIMES[regime]} market"
        for regime, share in exposures.items()
        if share < 1 or regime not in words.defaults["exposure"]
    ]
    rule = f"{in_words(cuts)}, leaving the rest in cash" if cuts else "100% in every regime"
    gate = f"A regime gate reads the market's {reads}{weekly}{penalty}"
    return words.states("gate", f"{gate}, and {words.states('exposure', f'invests {rule}')}.")

"""The settings by topic, as help and the manual show them. Each field begins a topic or follows."""

from portclust.settings.strategy import FIELDS

COMMON = "common settings"
_COMMON = ("start", "end", "capital", "cost_bps", "picks", "weights", "membership", "benchmark")
# Settings that only a backtest's results depend on. Any other may change a live account's orders.
NOT_FOR_ORDERS = (
    "name", "capital", "flows", "delisting_return", "fee_bps", "borrow_bps", "financing_bps",
    "baselines", "factors", "periods",
)  # fmt: skip
_TOPICS = {
    "name": "name and timing",
    "keep_lowest": "picks",
    "weights": "weights",
    "min_weight": "limits",
    "gate": "the gate",
    "capital": "the account",
    "start": "the market and your data",
    "currency": "currencies and exchanges",
    "cost_bps": "costs",
    "baselines": "comparisons",
}


def _grouped() -> dict[str, list[str]]:
    groups, topic = {COMMON: list(_COMMON)}, ""
    for name in FIELDS:
        topic = _TOPICS.get(name, topic)
        if name not in _COMMON:
            groups.setdefault(topic, []).append(name)
    return groups


GROUPS = _grouped()

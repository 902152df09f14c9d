"""Why each order is made."""

import numpy as np

from portclust._util.arrays import Bools, Floats
from portclust.decision.state import USUAL_CASH
from portclust.live.decision import LiveDecision
from portclust.live.valuation import Valuation

NOISE = 1e-9  # of equity


def reasons_for(
    now: Valuation, decision: LiveDecision, shares: Floats, pending: Bools, flow: float
) -> np.ndarray:
    """For each stock, the cause that accounts for most of its order of `shares`.

    The causes are new pick, dropped, reweight (a tranche keeps it at another weight), gate, flow,
    cash (spare cash is invested, or a loan repaid), unfilled (an earlier order), rule (a rule
    sold it), and drift.
    """
    stocks, before, after = np.arange(len(shares)), decision.before, decision.after
    names = ("drift", "new pick", "dropped", "reweight", "gate", "flow", "cash", "unfilled")
    causes = {name: np.zeros(len(stocks)) for name in names}
    is_chosen, was_chosen = np.zeros((2, len(stocks)), bool)
    for number, tranche in enumerate(after.tranches):
        old = before.tranches[number] if before else None
        wanted = tranche.choice.weights.of(stocks) * (tranche.weights.of(stocks) != 0)
        had = old.choice.weights.of(stocks) * (old.weights.of(stocks) != 0) if old else 0 * wanted
        change = (wanted - had) * max(tranche.invested, old.invested if old else 0)
        causes["new pick"] += change * (had == 0)
        causes["dropped"] += change * (wanted == 0)
        if old:
            kept = (had != 0) & (wanted != 0)
            rescaled = wanted * tranche.choice.scale - had * old.choice.scale
            causes["reweight"] += kept * rescaled * tranche.exposure
            causes["gate"] += kept * had * old.choice.scale * (tranche.exposure - old.exposure)
        is_chosen |= wanted != 0
        was_chosen |= (had != 0) & bool(old and not old.exposure)
    causes = {name: amounts / len(after.tranches) for name, amounts in causes.items()}

    causes["flow"] = decision.weights * flow / now.equity
    rest = decision.weights - now.values / now.equity - sum(causes.values())
    if abs(idle := rest[~pending].sum()) > USUAL_CASH:
        causes["cash"] = decision.weights * idle / (decision.weights.sum() or 1.0)
        rest -= causes["cash"]
    causes["unfilled"], causes["drift"] = rest * pending, rest * ~pending
    pushes = np.array([causes[name] * np.sign(shares) for name in names])
    largest = np.where(pushes.max(axis=0) > NOISE, np.array(names)[pushes.argmax(axis=0)], "drift")
    # A stock that is not held is a new pick, unless the gate or an unfilled order kept it out.
    is_new = (now.shares == 0) & ~(was_chosen & (largest == "gate")) & (largest != "unfilled")
    # An order that a tranche's new picks add to is never only drift.
    for name in ("new pick", "dropped"):
        largest[(largest == "drift") & (causes[name] * shares > 0)] = name
    left_over = ~is_chosen & (largest != "unfilled")
    by_rule = np.isin(stocks, after.sold) & (shares * now.shares < 0) & (not decision.holds)
    return np.select([by_rule, left_over, is_new], ["rule", "dropped", "new pick"], largest)

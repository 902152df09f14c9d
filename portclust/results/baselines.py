"""The strategies that one under test is compared with."""

from portclust.decision.walk import WALK_SETTINGS
from portclust.errors import SettingsError
from portclust.market.schedule import SCHEDULE_SETTINGS
from portclust.results.evidence import CONSTANT_EXPOSURE
from portclust.settings.account import DEFAULT_BASELINES, Account
from portclust.settings.strategy import Strategy

EQUAL_WEIGHT, MARKET = "equal-weight", "market"


def equal_weight(strategy: Strategy) -> Strategy:
    """Every eligible stock, on the strategy's own trade days, with no gate."""
    timing = {name: getattr(strategy, name) for name in SCHEDULE_SETTINGS}
    return Strategy(name=EQUAL_WEIGHT, picks="all", weights="equal", gate=False, **timing)


def line_up(strategy: Strategy, account: Account) -> dict[str, Strategy]:
    """The strategy first, then each baseline that would not equal it."""
    wanted = DEFAULT_BASELINES if account.baselines is True else account.baselines or ()
    gated = strategy.gate is not False and (
        strategy.gate is not True or min(strategy.class_exposures.values()) < 1
    )
    others = {}
    for name in wanted:
        if name == "ungated":
            if gated:
                others[f"{strategy.label}-ungated"] = strategy.replace(gate=False)
        elif name == EQUAL_WEIGHT:
            if gated or not _holds_all_equally(strategy):
                others[name] = equal_weight(strategy)
        elif strategy.picks != "all" and not (strategy.clustered and name == strategy.linkage):
            others[name] = strategy.replace(name=name, linkage=name, selection="distant")
    if strategy.label in (*others, MARKET, CONSTANT_EXPOSURE, "date"):
        raise SettingsError(f"The name '{strategy.label}' is taken. Choose another.")
    return {strategy.label: strategy} | others


def _holds_all_equally(strategy: Strategy) -> bool:
    moot = ("distance", "linkage", "clusters", "stickiness", "representative", "covariance")
    settings = [name for name in WALK_SETTINGS if name not in moot]
    return strategy.key(*settings) == equal_weight(strategy).key(*settings)

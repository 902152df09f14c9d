"""Rules that have the last word on a day's decision. Every module in this folder is found."""

import importlib
import pkgutil
from dataclasses import fields
from functools import cache
from typing import ClassVar

from portclust.decision.state import Holdings, State
from portclust.decision.step import Step
from portclust.market.view import View
from portclust.settings.strategy import Strategy


class Rule(Step):
    """The last word on a day's decision, after the rebalance and the gate.

    It is in force when its first field, a setting of `Strategy`, is neither None nor False.

    A rule is never shared between strategies. It is given the holdings if it declares
    `Reads.LEDGER`.
    """

    daily: ClassVar[bool] = False
    """Whether it is also consulted on rows with no rebalance and no reading of the gate."""
    is_trigger: ClassVar[bool] = False
    """Whether it only decides if a rebalance happens. Triggers run first, so that they cannot
    undo what another rule asks for."""

    def apply(self, view: View, before: State, after: State, holdings: Holdings | None) -> State:
        """The state to adopt, from those before and after the day's decision so far.

        On a day without a trade, `after` is `before`. Return `before` to hold, `after` to agree,
        or a changed copy, such as `after.selling(view, after.gains(view) > 1)`.
        """
        raise NotImplementedError


def rules_of(strategy: Strategy) -> tuple[Rule, ...]:
    """The rules that a strategy's settings put in force, in the order in which they apply."""
    switches = {rule: getattr(strategy, fields(rule)[0].name) for rule in _kinds()}
    return tuple(
        rule.of(strategy) for rule, on in switches.items() if on is not None and on is not False
    )


@cache
def _kinds() -> list[type[Rule]]:
    for module in pkgutil.iter_modules(__path__):
        importlib.import_module(f"{__name__}.{module.name}")
    ours = (rule for rule in Rule.__subclasses__() if rule.__module__.startswith(__name__))
    return sorted(ours, key=lambda rule: (not rule.is_trigger, rule.__name__))

"""From the past, a strategy's state and its holdings to target weights.

A `Strategy` compiles to a `Pipeline` of steps: screen, cluster, select, optimise, gate, and rules.
"""

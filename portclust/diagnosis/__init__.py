"""Diagnosing one portfolio: which holdings are the same bet, its risk, and the best swaps."""

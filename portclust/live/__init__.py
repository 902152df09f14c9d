"""A real account: reconciling it, one day's decision and orders, its journal, and its review."""

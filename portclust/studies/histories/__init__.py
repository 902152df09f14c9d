"""Descriptions of a universe or an index. Nothing here feeds a backtest."""

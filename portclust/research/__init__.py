"""Sweeps, and tests of whether a result is skill or luck."""

"""Performance figures and tests of them, as functions of arrays."""

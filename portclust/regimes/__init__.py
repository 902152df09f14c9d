"""From an index to weekly points, and from points to labels, as functions of arrays."""

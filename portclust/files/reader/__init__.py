"""The general reader: a source becomes tables of cells, and a table a matrix of numbers."""

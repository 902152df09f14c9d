"""From the files that settings name to the arrays and values that the core takes."""

"""Files and frames, turned into one checked table of prices."""

"""Reading users' files, and writing and opening result folders."""

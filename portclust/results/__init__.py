"""Tables, statistics and sentences from finished runs. Nothing here runs a strategy."""

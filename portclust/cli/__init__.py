"""The command line: parse, call the library, print. Heavy imports wait until input is valid."""

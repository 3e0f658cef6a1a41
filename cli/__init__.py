"""The candor command: parses, calls, prints."""

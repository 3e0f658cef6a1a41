"""Temperature, metrics, intervals and flags."""

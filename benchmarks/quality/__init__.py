"""How right Candor is: the figures of docs/results.md."""

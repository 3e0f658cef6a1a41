"""How fast Candor is, beside the alternatives: the figures of docs/speed.md."""

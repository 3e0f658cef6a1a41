"""Commands that rebuild what Candor ships."""

"""Running the two papers' experiments, and writing their page."""

"""Running Candor as a server that several people sign in to."""

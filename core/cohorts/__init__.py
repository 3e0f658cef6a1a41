"""Tables, cases, splits and phantoms."""

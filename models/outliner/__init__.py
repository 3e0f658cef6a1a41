"""One drag across a lesion gives its 3D mask."""

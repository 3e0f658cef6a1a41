"""Sizes past which input is refused. docs/scans.md states them for users."""

MAX_FILES = 500_000
MAX_UNPACKED_BYTES = 100 * 2**30
MAX_VOXELS = 2**31
MAX_TABLE_BYTES = 50 * 2**20
MAX_MASK_LABELS = 200
MAX_LESIONS_IN_MASK = 1000
MAX_CLASSES = 100
MAX_PICTURE_PIXELS = 2**26

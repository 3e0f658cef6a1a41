"""The `candor` command's entry point, and the only code that knows where Candor is installed."""

import sys
from pathlib import Path


def main() -> None:
    root = Path(__file__).resolve().parent
    sys.path.insert(0, str(root))  # So that `import core` works in a wheel as in a checkout.
    sys.stdout.reconfigure(errors="replace")  # type: ignore[union-attr]  # For narrow code pages.
    from cli.main import main as run

    run(root)


if __name__ == "__main__":
    main()

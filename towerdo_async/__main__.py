"""`python -m towerdo_async` is the `towerdo` command."""

from .cli import main

if __name__ == "__main__":
    main()

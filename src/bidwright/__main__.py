"""`python -m bidwright` is the `bidwright` command."""

from bidwright.cli import main

if __name__ == "__main__":
    main()

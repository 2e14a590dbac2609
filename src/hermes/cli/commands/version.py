import argparse

from hermes import __version__


def configure(parser: argparse.ArgumentParser) -> None:
    parser.set_defaults(run=lambda options: print(f"hermes {__version__}"), works_confined=True)

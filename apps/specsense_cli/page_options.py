"""The options of the commands that serve the station's page."""

import argparse

from gnuradio.specsense.station.web import DEFAULT_LISTEN, TOKEN_VARIABLE


def add_listen_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--listen",
        metavar="HOST:PORT",
        help=f"where to serve the page (default {DEFAULT_LISTEN}). An address that other machines can reach "
        f"needs a token in the environment variable {TOKEN_VARIABLE}",
    )

"""The options of the commands that serve the station's page."""

import argparse

from gnuradio.specsense.station.web import DEFAULT_LISTEN, TOKEN_VARIABLE


def add_listen_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--listen",
        metavar="HOST:PORT",
        help=f"the address on which to serve the web page (default {DEFAULT_LISTEN}). An address that other "
        f"machines can reach needs a token in the environment variable {TOKEN_VARIABLE}",
    )

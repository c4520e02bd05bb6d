"""The program that writes one download. It is a process of its own, which gives all of its memory back."""

import json
import os
import sys
from pathlib import Path
from typing import NoReturn

from ... import outputs

LOWEST_PRIORITY = 19  # The radio's samples come first


def _fail(*failure: object) -> NoReturn:
    sys.exit(str(failure[-1]))


def main() -> None:
    """Standard input has the request, as `downloads.Exporter` writes it."""
    os.nice(LOWEST_PRIORITY)
    from ..store_replay import replay_store

    request = json.load(sys.stdin)
    output = getattr(outputs, request["output"])(Path(request["path"]), **request["options"])
    try:
        replay_store(
            Path(request["store"]), [output], _fail, request["start_s"], request["end_s"], request["sensor"]
        )
    except ValueError as error:
        print(error, file=sys.stderr)
        sys.exit(2)


if __name__ == "__main__":
    main()

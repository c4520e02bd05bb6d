"""Where an installation keeps its files."""

from pathlib import Path

SENSOR_YAML = "specsense_sensor.block.yml"


def installed_blocks_dir() -> Path | None:
    """The folder of block definitions, under the prefix that this package lies in."""
    for prefix in Path(__file__).resolve().parents:
        for folder in (prefix / "share/gnuradio/grc/blocks", prefix / "grc"):
            if (folder / SENSOR_YAML).exists():
                return folder
    return None

"""State changes, signals and summaries, to an MQTT broker. docs/live.md has the topics."""

from dataclasses import KW_ONLY, dataclass

from ...core.records import Frame
from ..base import Context, Option, Output

# For a hub's page: about 2 kB of each summary.
SPECTRUM_BINS = 256


@dataclass(eq=False)
class Mqtt(Output):
    """The run is refused if the first connection fails."""

    option = Option(
        "--mqtt",
        "URL",
        "publish state changes, signals and summaries to the MQTT broker at mqtt://HOST[:PORT][/PREFIX]",
    )

    url: str
    _: KW_ONLY
    period: float | None = None

    @property
    def needed_spectrum_bins(self) -> int:
        return SPECTRUM_BINS

    @property
    def may_hang(self) -> bool:
        return True

    def check(self, context: Context) -> None:
        from .publisher import DEFAULT_PERIOD_S, MqttPublisher

        self._publisher = MqttPublisher(
            self.url, context.sensor_name, self.period or DEFAULT_PERIOD_S, wait=not context.live
        )

    def open(self, context: Context) -> None:
        self._publisher.broker.connect(wait=True)

    def write(self, record: Frame) -> None:
        self._publisher(record)

    def close(self) -> None:
        self._publisher.close()
        if lost := self._publisher.lost:
            raise RuntimeError(f"{lost} messages did not reach {self._publisher.broker}: check that it is up")

    def __str__(self) -> str:
        return "MQTT"

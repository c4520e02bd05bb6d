"""All that the page's answers are made from."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from .history import History
from .lookups import Lookups
from .presence import Presence

# A hub may be sent any kind, and each would be a further series of metrics.
ALERT_KINDS = ("new_emitter", "unlisted", "over_mask", "raised_floor", "silent", "other")


@dataclass
class Site:
    store_path: Path
    title: str
    recordings: Path | None
    counters: Callable[[], dict[str, float]]
    presence: Presence = field(default_factory=Presence)
    history: History = field(default_factory=History)
    raised_alerts: dict[str, int] = field(default_factory=lambda: dict.fromkeys(ALERT_KINDS, 0))
    is_closing: bool = False

    def reader(self) -> Lookups:
        return Lookups(self.store_path)

    def count_alert(self, kind: str) -> None:
        self.raised_alerts[kind if kind in ALERT_KINDS else "other"] += 1

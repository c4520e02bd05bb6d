"""The hub itself: it takes messages, commits them, and only then acknowledges them."""

import threading
import time
import uuid
from collections import defaultdict
from collections.abc import Callable

from ...outputs.mqtt.connection import Address
from ...outputs.mqtt.topics import Run, payload_of
from ..alerts.silence import Silence
from ..intake import Intake, Listener
from ..publisher import alert_keys, moment_of
from ..store.rows import Alert
from ..store.writer import Store
from .receiver import Receiver
from .session import WINDOW, Receipt, Session

SESSION_NOTE = "hub/session"
WAIT_S = 0.1  # For a message, before it looks at the time
# A broker may allow a smaller window than was asked for, such as mosquitto's own 20. It then sends no more
# until those are acknowledged, so a pause after that many is a reason to commit.
LEAST_WINDOW, PAUSE_S = 20, 0.02


def _client_id(store: Store, address: Address) -> str:
    """A session holds its subscriptions, so another prefix needs another one."""
    session = store.recall(SESSION_NOTE, {})
    if session.get("prefix") != address.prefix:
        session = {"prefix": address.prefix, "client_id": f"specsensehub{uuid.uuid4().hex[:11]}"}
        store.remember(SESSION_NOTE, session)
        store.commit()
    return session["client_id"]


class Hub(Listener):
    """For the intake of a store that fuses. `notify` is told of the connection, and of dropped messages."""

    def __init__(
        self,
        intake: Intake,
        address: Address,
        silence_s: float,
        notify: Callable[[str], object],
        counts: dict[str, float] | None = None,
    ) -> None:
        self._intake = intake
        self._session = Session(address, _client_id(intake.store, address), notify)
        self._receiver = Receiver(intake, notify, counts)
        self._receipts: list[Receipt] = []
        self._is_receiving = False
        self._own_alerts: list[Alert] = []
        self._alert_runs: dict[str, Run] = defaultdict(Run)
        self._began_s = time.time()
        intake.listeners += [Silence(intake, silence_s), self]

    def run(self, stop: threading.Event) -> None:
        with self._session as session:
            while not stop.is_set():
                may_be_stalled = len(self._receipts) >= LEAST_WINDOW
                has_taken = self._take_one(PAUSE_S if may_be_stalled else WAIT_S)
                # At half the window, the broker refills one half while the other is being taken.
                if len(self._receipts) >= WINDOW // 2 or (may_be_stalled and not has_taken):
                    self._commit()
                elif self._intake.tick():
                    self._confirm()
            session.stop_taking()
            while self._take_one(0):  # A broker that has gone, or that sends at most once, has no copy
                pass
            self._commit()

    def on_alert(self, alert: Alert, is_new: bool) -> None:
        if not self._is_receiving:  # So it is the hub's own, of a silent sensor
            self._receiver.set_connection(alert.sensor, "offline")
            self._own_alerts.append(alert)

    def _take_one(self, timeout_s: float) -> bool:
        if not (delivery := self._session.next(timeout_s)):
            return False
        self._is_receiving = True
        self._receiver.take(delivery.sensor, delivery.topic, delivery.payload, delivery.is_retained)
        self._is_receiving = False
        if delivery.receipt:
            self._receipts.append(delivery.receipt)
        return True

    def _commit(self) -> None:
        self._intake.commit(time.time())
        self._confirm()

    def _confirm(self) -> None:
        """After a commit."""
        self._session.acknowledge(self._receipts)
        for alert in self._own_alerts:
            run = self._alert_runs[alert.sensor]
            body = {"sequence": run.sequences["alerts"]} | alert_keys(alert, is_new=True)
            run.sequences["alerts"] += 1
            payload = payload_of(alert.sensor, run, moment_of(alert.time_s, self._began_s), body)
            self._session.publish(alert.sensor, "alerts", payload)
        self._receipts, self._own_alerts = [], []

"""A hub's lasting session with its broker, which keeps each message until the hub acknowledges it."""

import ssl
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from paho.mqtt import client as paho
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties
from paho.mqtt.subscribeoptions import SubscribeOptions

from ...outputs.mqtt.broker import HOLD_S
from ...outputs.mqtt.connection import KEEPALIVE_S, Address, new_client
from .messages import MOST_BYTES
from .receiver import TOPICS

# The messages that may await acknowledgement. By MQTT 5, this replaces mosquitto's own limit of 20.
WINDOW = 500
# While the inbox is full, the connection is not read, and the broker keeps the rest.
# The window alone bounds nothing: mosquitto 2.0.11 sends a whole further one for each acknowledgement.
INBOX_MESSAGES, INBOX_BYTES = WINDOW, 2 * MOST_BYTES
RETRY_S = HOLD_S / 4  # So that it is back at a restarted broker before the stations' backlogs are
EXPIRY_S = 30 * 86400  # After which a broker gives up on a hub that stays away
MOST_UNSENT_ALERTS = 10_000
_CREDENTIAL_REASONS = ("Bad user name or password", "Not authorized")


class Receipt(NamedTuple):
    """A message's number holds only on the connection that brought it."""

    connection: int
    number: int


class Delivery(NamedTuple):
    sensor: str
    topic: str
    payload: bytes | None  # None if it was too large
    is_retained: bool
    receipt: Receipt | None  # None if it was sent at most once


class Session:
    """It connects in a `with`, in its own thread, and keeps trying. `notify` is told of each change."""

    def __init__(self, address: Address, client_id: str, notify: Callable[[str], object]) -> None:
        self.address, self._notify = address, notify
        self._inbox: deque[Delivery] = deque()
        self._inbox_bytes = self._connection = 0
        self._changed = threading.Condition()
        self._news = ""  # The last that `notify` was told
        self._has_subscribed = self._is_closing = False
        self._mistake: str | None = None
        self._client = client = new_client(address, client_id, protocol=paho.MQTTv5, manual_ack=True)
        client.reconnect_delay_set(RETRY_S, RETRY_S)  # type: ignore[arg-type]
        client.max_queued_messages_set(MOST_UNSENT_ALERTS)
        client.on_connect, client.on_subscribe = self._on_connect, self._on_subscribe
        client.on_connect_fail, client.on_disconnect = self._on_connect_fail, self._on_disconnect
        client.on_message = self._on_message

    def __enter__(self) -> "Session":
        wishes = Properties(PacketTypes.CONNECT)
        wishes.SessionExpiryInterval, wishes.ReceiveMaximum = EXPIRY_S, WINDOW
        host, port = self.address.host, self.address.port
        self._client.connect_async(host, port, KEEPALIVE_S, clean_start=False, properties=wishes)
        self._client.loop_start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop_taking()
        self._client.disconnect()
        self._client.loop_stop()

    def stop_taking(self) -> None:
        """Later messages are not acknowledged, so the broker keeps them for the next start."""
        with self._changed:
            self._is_closing = True
            self._changed.notify_all()

    def next(self, timeout_s: float) -> Delivery | None:
        """Raises ValueError if the first connection shows that the hub's settings are wrong."""
        if self._mistake:
            raise ValueError(self._mistake)
        with self._changed:
            if not self._changed.wait_for(lambda: self._inbox, timeout_s):
                return None
            delivery = self._inbox.popleft()
            self._inbox_bytes -= len(delivery.payload or b"")
            self._changed.notify_all()
        return delivery

    def acknowledge(self, receipts: Iterable[Receipt]) -> None:
        with self._changed:
            for connection, number in receipts:
                if connection == self._connection:
                    self._client.ack(number, qos=1)

    def publish(self, sensor: str, topic: str, payload: bytes) -> None:
        self._client.publish(f"{self.address.prefix}/{sensor}/{topic}", payload, qos=1)

    def _tell(self, news: str) -> None:
        if news != self._news and not self._is_closing:
            self._news = news
            self._notify(news)

    def _fail(self, cause: str, is_mistake: bool = False) -> None:
        """Once it has worked, the fault is the broker's, and may be mended there."""
        if is_mistake and not self._has_subscribed:
            self._mistake = self._mistake or cause
        elif not self._mistake:
            self._tell(f"{cause[0].upper()}{cause[1:]}. The hub keeps trying.")

    def _on_connect(self, _client: Any, _data: Any, flags: Any, reason: Any, _properties: Any) -> None:
        if str(reason) in _CREDENTIAL_REASONS:
            self._fail(self.address.refusal(reason), is_mistake=True)
        elif str(reason) == "Unsupported protocol version":
            self._fail(f"{self.address} lacks MQTT 5: use mosquitto 2, or another that has it", True)
        elif reason.is_failure:
            self._fail(f"{self.address} refused the connection ({reason})")
        else:
            if self._has_subscribed and not flags.session_present:
                self._tell("The broker has forgotten the hub's session: turn on its persistence.")
            others_only = SubscribeOptions(qos=1, noLocal=True)
            self._client.subscribe([(f"{self.address.prefix}/+/{topic}", others_only) for topic in TOPICS])

    def _on_subscribe(
        self, _client: Any, _data: Any, _number: int, reasons: list[Any], _properties: Any
    ) -> None:
        if any(reason.is_failure for reason in reasons):
            self._fail(f"{self.address} does not let this user read {self.address.prefix}/#", is_mistake=True)
        else:
            self._has_subscribed = True
            self._tell(f"Connected to {self.address}.")

    def _on_connect_fail(self, *_: Any) -> None:
        error = sys.exc_info()[1]  # paho calls this as it handles the error, and does not pass that on
        cause = f"cannot reach {self.address}: {getattr(error, 'strerror', None) or error}"
        if isinstance(error, ssl.SSLCertVerificationError):
            self._fail(f"{cause}: check the host's name, and SPECSENSE_MQTT_CA_FILE", is_mistake=True)
        else:
            self._fail(cause)

    def _on_disconnect(self, *_: Any) -> None:
        with self._changed:
            self._connection += 1
        if self._news.startswith("Connected"):
            self._fail(f"the connection to {self.address} is lost")
        elif not self._news:
            self._fail(f"{self.address} does not answer: check the port, and mqtt or mqtts")

    def _on_message(self, _client: Any, _data: Any, message: paho.MQTTMessage) -> None:
        try:
            sensor, _, topic = message.topic.removeprefix(f"{self.address.prefix}/").rpartition("/")
        except UnicodeError:
            sensor = topic = ""
        payload = bytes(message.payload) if len(message.payload) <= MOST_BYTES else None
        receipt = Receipt(self._connection, message.mid) if message.qos else None
        with self._changed:
            self._changed.wait_for(
                lambda: (
                    self._is_closing
                    or (len(self._inbox) < INBOX_MESSAGES and self._inbox_bytes < INBOX_BYTES)
                )
            )
            if not self._is_closing:
                self._inbox.append(Delivery(sensor, topic, payload, message.retain, receipt))
                self._inbox_bytes += len(payload or b"")
                self._changed.notify_all()

"""A sensor's connection to an MQTT broker."""

import threading
import time
import uuid
from collections import deque
from collections.abc import Callable, Collection
from typing import Any, NamedTuple

from .connection import KEEPALIVE_S, NOT_IN_TOPICS, Address, new_client

DEFAULT_BACKLOG, MAX_BACKLOG, MAX_BACKLOG_BYTES = 10_000, 60_000, 64 << 20
PATIENCE_S = 10.0
RECONNECT_S = (2, 4)
# A broker that has restarted may have forgotten its subscribers. They get this long to return before the
# backlog does, in which a hub tries four times.
HOLD_S = 1.0
# A broker confirms a message before it saves it. This is twice the time between saves in docs/hub.md.
RESENT_S = 10.0


class _Message(NamedTuple):
    topic: str
    payload: bytes
    retain: bool


class Broker:
    """A connection that comes back by itself, and keeps a bounded backlog meanwhile.

    Of the `resent` topics, what was confirmed just before a break is sent again, in case of a crash.
    """

    def __init__(
        self, url: str, sensor_name: str, backlog: int = DEFAULT_BACKLOG, resent: Collection[str] = ()
    ) -> None:
        self.address = Address.of_url(url)
        if not sensor_name or (NOT_IN_TOPICS | {"/"}) & set(sensor_name):
            raise ValueError(f"the sensor name {sensor_name!r} goes into a topic: leave out /, + and #")
        if not 1 <= backlog <= MAX_BACKLOG:
            raise ValueError(f"a backlog of {backlog} messages was asked for: use 1 to {MAX_BACKLOG}")
        self.refusal: str | None = None
        self.connections = 0  # So far
        self._topic, self._backlog, self._resent = f"{self.address.prefix}/{sensor_name}", backlog, resent
        self._unconfirmed: deque[_Message] = deque()
        self._unconfirmed_bytes = 0
        # The last of those, which paho has not been given. It would send new ones ahead of its own backlog.
        self._held: deque[_Message] = deque()
        self._confirmed: deque[tuple[float, _Message]] = deque()  # With the time
        self._greetings: set[int] = set()  # paho's numbers for `online`, which is not in the backlog
        self._is_ready = self._was_away = False
        self._changed, self._handing_over = threading.Condition(), threading.Lock()
        self._client = client = new_client(self.address, f"specsense{uuid.uuid4().hex[:14]}")
        client.will_set(f"{self._topic}/status", "offline", qos=1, retain=True)
        client.reconnect_delay_set(*RECONNECT_S)
        client.on_connect, client.on_publish = self._on_connect, self._on_publish
        client.on_disconnect = client.on_connect_fail = self._on_break

    def connect(self, wait: bool) -> None:
        """With `wait`, raise unless the first attempt succeeds."""
        connect = self._client.connect if wait else self._client.connect_async
        try:
            connect(self.address.host, self.address.port, KEEPALIVE_S)
        except OSError as error:
            raise RuntimeError(f"cannot reach {self}: {error.strerror or error}") from None
        self._client.loop_start()
        if wait and (not self._wait(lambda: self.connected or bool(self.refusal)) or self.refusal):
            self._client.loop_stop()
            raise RuntimeError(self.refusal or f"{self} does not answer: check the port, and mqtt or mqtts")

    def __str__(self) -> str:
        return str(self.address)

    @property
    def connected(self) -> bool:
        return self._client.is_connected()

    def send(self, topic: str, payload: bytes, retain: bool = False, wait: bool = False) -> bool:
        """Tell whether the backlog had room. With `wait`, a connected broker gets time to make some."""
        if not (self._wait(self._has_room) if wait and self.connected else self._has_room()):
            return False
        self._publish(_Message(topic, payload, retain))
        return True

    def close(self) -> int:
        """Wait while the backlog shrinks, and return how many messages are left in it."""
        while (left := len(self._unconfirmed)) and self._wait(lambda: len(self._unconfirmed) < left):
            pass
        if self.connected:
            self._publish(_Message("status", b"offline", retain=True))
            self._wait(lambda: left > 0 or not self._unconfirmed)
        self._client.disconnect()
        self._client.loop_stop()
        return left

    def _has_room(self) -> bool:
        return len(self._unconfirmed) < self._backlog and self._unconfirmed_bytes < MAX_BACKLOG_BYTES

    def _wait(self, holds: Callable[[], bool]) -> bool:
        with self._changed:
            return self._changed.wait_for(holds, PATIENCE_S)

    def _add(self, message: _Message) -> None:
        with self._changed:
            self._unconfirmed.append(message)
            self._unconfirmed_bytes += len(message.payload)
            self._held.append(message)

    def _publish(self, message: _Message) -> None:
        self._add(message)
        self._hand_over()

    def _hand_over(self) -> None:
        """One thread at a time keeps the order. None waits, since paho calls back with its own lock held."""
        while self._is_ready and self._held and self._handing_over.acquire(blocking=False):
            try:
                if self._held:
                    topic, payload, retain = self._held.popleft()
                    self._client.publish(f"{self._topic}/{topic}", payload, qos=1, retain=retain)
            finally:
                self._handing_over.release()

    def _resend(self) -> None:
        """They go ahead of what is held, so that a hub gets them nearly in order."""
        with self._changed:
            place = len(self._unconfirmed) - len(self._held)
            while self._confirmed and self._has_room():
                message = self._confirmed.pop()[1]._replace(retain=False)
                self._unconfirmed.insert(place, message)
                self._unconfirmed_bytes += len(message.payload)
                self._held.appendleft(message)
            self._confirmed.clear()

    def _on_connect(self, _client: Any, _data: Any, _flags: Any, reason: Any, _properties: Any) -> None:
        self.refusal = self.address.refusal(reason) if reason.is_failure else None
        if not self.refusal:
            if self._was_away:
                time.sleep(HOLD_S)
            self._resend()
            self.connections += 1
            self._greetings.add(self._client.publish(f"{self._topic}/status", "online", 1, retain=True).mid)
        with self._changed:
            self._changed.notify_all()

    def _on_break(self, *_: Any) -> None:
        self._is_ready, self._was_away = False, True

    def _on_publish(self, _client: Any, _data: Any, number: int, *_: Any) -> None:
        if number in self._greetings:  # By now paho has sent again what it held from before the break
            self._greetings.remove(number)
            self._is_ready = True
            self._hand_over()
            return
        with self._changed:
            message, now_s = self._unconfirmed.popleft(), time.monotonic()
            self._unconfirmed_bytes -= len(message.payload)
            if message.topic in self._resent:
                self._confirmed.append((now_s, message))
            while self._confirmed and self._confirmed[0][0] < now_s - RESENT_S:
                self._confirmed.popleft()
            self._changed.notify_all()

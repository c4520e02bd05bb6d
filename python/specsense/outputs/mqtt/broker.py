"""The connection to an MQTT broker."""

import os
import threading
import uuid
from collections import deque
from collections.abc import Callable
from typing import Any
from urllib.parse import unquote, urlsplit

from paho.mqtt import client as paho

DEFAULT_BACKLOG, MAX_BACKLOG, MAX_BACKLOG_BYTES = 10_000, 60_000, 64 << 20
PATIENCE_S = 10.0
# The first wait gives subscribers time to return to a restarted broker before the backlog does.
RECONNECT_S = (2, 4)
_PORTS = {"mqtt": 1883, "mqtts": 8883}
_NOT_IN_TOPICS = set("+#\0")


def _setting(name: str) -> str | None:
    return os.environ.get(f"SPECSENSE_MQTT_{name}") or None


class Broker:
    """A connection that comes back by itself, and keeps a bounded backlog meanwhile."""

    def __init__(self, url: str, sensor_name: str, backlog: int = DEFAULT_BACKLOG) -> None:
        if "@" in url:
            raise ValueError(
                "a broker's URL takes no credentials, since other users can read a command line: "
                "set SPECSENSE_MQTT_USERNAME and SPECSENSE_MQTT_PASSWORD"
            )
        parts = urlsplit(url if "://" in url else f"mqtt://{url}")
        prefix = unquote(parts.path).strip("/") or "specsense"
        if parts.scheme not in _PORTS or not parts.hostname or _NOT_IN_TOPICS & set(url + prefix):
            raise ValueError(
                f"{url!r} is not a broker's URL: write mqtt://HOST[:PORT][/PREFIX] or mqtts://..."
            )
        if not sensor_name or (_NOT_IN_TOPICS | {"/"}) & set(sensor_name):
            raise ValueError(f"the sensor name {sensor_name!r} goes into a topic: leave out /, + and #")
        if not 1 <= backlog <= MAX_BACKLOG:
            raise ValueError(f"a backlog of {backlog} messages was asked for: use 1 to {MAX_BACKLOG}")
        self.address = (parts.hostname, parts.port or _PORTS[parts.scheme])
        self.refusal: str | None = None
        self._topic, self._backlog = f"{prefix}/{sensor_name}", backlog
        self._unconfirmed: deque[int] = deque()  # Sizes in bytes
        self._unconfirmed_bytes = 0
        self._changed = threading.Condition()
        self._client = self._make_client(tls=parts.scheme == "mqtts")

    def _make_client(self, tls: bool) -> paho.Client:
        client = paho.Client(paho.CallbackAPIVersion.VERSION2, f"specsense{uuid.uuid4().hex[:14]}")
        files = [_setting(name) for name in ("CA_FILE", "CERT_FILE", "KEY_FILE")]
        if any(files) and not tls:
            raise ValueError("certificates are set for MQTT, but the URL is not encrypted: use mqtts://")
        if tls:
            try:
                client.tls_set(*files)  # type: ignore[arg-type]
            except OSError as error:
                named = ", ".join(filter(None, files))
                raise ValueError(f"cannot load the MQTT certificates {named}: {error.strerror}") from None
        client.username_pw_set(_setting("USERNAME"), _setting("PASSWORD"))
        client.will_set(f"{self._topic}/status", "offline", qos=1, retain=True)
        client.reconnect_delay_set(*RECONNECT_S)
        client.on_connect, client.on_publish = self._on_connect, self._on_publish
        return client

    def connect(self, wait: bool) -> None:
        """With `wait`, raise unless the first attempt succeeds."""
        try:
            (self._client.connect if wait else self._client.connect_async)(*self.address, keepalive=15)
        except OSError as error:
            raise RuntimeError(f"cannot reach {self}: {error.strerror or error}") from None
        self._client.loop_start()
        if wait and (not self._wait(lambda: self.connected or bool(self.refusal)) or self.refusal):
            self._client.loop_stop()
            raise RuntimeError(self.refusal or f"{self} does not answer: check the port, and mqtt or mqtts")

    def __str__(self) -> str:
        return "the MQTT broker at {}:{}".format(*self.address)

    @property
    def connected(self) -> bool:
        return self._client.is_connected()

    def send(self, topic: str, payload: bytes, retain: bool = False, wait: bool = False) -> bool:
        """Tell whether the backlog had room. With `wait`, a connected broker gets time to make some."""

        def has_room() -> bool:
            return len(self._unconfirmed) < self._backlog and self._unconfirmed_bytes < MAX_BACKLOG_BYTES

        if not (self._wait(has_room) if wait and self.connected else has_room()):
            return False
        self._publish(topic, payload, retain)
        return True

    def close(self) -> int:
        """Wait while the backlog shrinks, and return how many messages are left in it."""
        while (left := len(self._unconfirmed)) and self._wait(lambda: len(self._unconfirmed) < left):
            pass
        if self.connected:
            self._publish("status", b"offline", retain=True)
            self._wait(lambda: left > 0 or not self._unconfirmed)
        self._client.disconnect()
        self._client.loop_stop()
        return left

    def _wait(self, holds: Callable[[], bool]) -> bool:
        with self._changed:
            return self._changed.wait_for(holds, PATIENCE_S)

    def _publish(self, topic: str, payload: bytes, retain: bool) -> None:
        with self._changed:
            self._unconfirmed.append(len(payload))
            self._unconfirmed_bytes += len(payload)
        self._client.publish(f"{self._topic}/{topic}", payload, qos=1, retain=retain)

    def _on_connect(self, _client: Any, _data: Any, _flags: Any, reason: Any, _properties: Any) -> None:
        if reason.is_failure:
            self.refusal = (
                f"{self} refused the connection ({reason}): "
                "check SPECSENSE_MQTT_USERNAME and SPECSENSE_MQTT_PASSWORD"
            )
        else:
            self.refusal = None
            self._publish("status", b"online", retain=True)
        with self._changed:
            self._changed.notify_all()

    def _on_publish(self, *_: Any) -> None:
        with self._changed:
            if self._unconfirmed:
                self._unconfirmed_bytes -= self._unconfirmed.popleft()
            self._changed.notify_all()

"""A broker's address, and the credentials and certificates for it. Sensors and hubs connect alike."""

import os
from typing import Any, NamedTuple
from urllib.parse import unquote, urlsplit

from paho.mqtt import client as paho

KEEPALIVE_S = 15
NOT_IN_TOPICS = set("+#\0")
_PORTS = {"mqtt": 1883, "mqtts": 8883}


class Address(NamedTuple):
    host: str
    port: int
    prefix: str
    is_encrypted: bool

    @classmethod
    def of_url(cls, url: str) -> "Address":
        if "@" in url:
            raise ValueError(
                "a broker's URL takes no credentials, since other users can read a command line: "
                "set SPECSENSE_MQTT_USERNAME and SPECSENSE_MQTT_PASSWORD"
            )
        try:
            parts = urlsplit(url if "://" in url else f"mqtt://{url}")
            prefix = unquote(parts.path).strip("/") or "specsense"
            if parts.scheme not in _PORTS or not parts.hostname or NOT_IN_TOPICS & set(url + prefix):
                raise ValueError
            parts.hostname.encode("idna")  # This would otherwise fail in the connection's own thread
            return cls(parts.hostname, parts.port or _PORTS[parts.scheme], prefix, parts.scheme == "mqtts")
        except ValueError:
            raise ValueError(
                f"{url!r} is not a broker's URL: write mqtt://HOST[:PORT][/PREFIX] or mqtts://..."
            ) from None

    def __str__(self) -> str:
        return f"the MQTT broker at {self.host}:{self.port}"

    def refusal(self, reason: object) -> str:
        return (
            f"{self} refused the connection ({reason}): "
            "check SPECSENSE_MQTT_USERNAME and SPECSENSE_MQTT_PASSWORD"
        )


def _setting(name: str) -> str | None:
    return os.environ.get(f"SPECSENSE_MQTT_{name}") or None


def new_client(address: Address, client_id: str, **options: Any) -> paho.Client:
    """With the credentials and certificates that the environment names. It is not connected yet."""
    client = paho.Client(paho.CallbackAPIVersion.VERSION2, client_id, **options)
    files = [_setting(name) for name in ("CA_FILE", "CERT_FILE", "KEY_FILE")]
    if any(files) and not address.is_encrypted:
        raise ValueError("certificates are set for MQTT, but the URL is not encrypted: use mqtts://")
    if address.is_encrypted:
        try:
            client.tls_set(*files)  # type: ignore[arg-type]
        except OSError as error:
            named = ", ".join(filter(None, files))
            raise ValueError(f"cannot load the MQTT certificates {named}: {error.strerror}") from None
    client.username_pw_set(_setting("USERNAME"), _setting("PASSWORD"))
    return client

"""Where the page listens, and whom it answers."""

import base64
import errno
import hmac
import ipaddress
import os
import re
import socket
from dataclasses import dataclass, field
from hashlib import sha256

from . import DEFAULT_LISTEN, HOSTS_VARIABLE, TOKEN_VARIABLE

_HOST_AND_PORT = re.compile(r"(?:\[([0-9a-f:.]+)\]|([\w.-]+))(?::([0-9]{1,5}))?", re.IGNORECASE | re.ASCII)
LAST_PORT = 65535


def _host_and_port(text: str) -> tuple[str, int | None]:
    """The host is empty if the text is neither `HOST` nor `HOST:PORT`."""
    if not (match := _HOST_AND_PORT.fullmatch(text.strip())):
        return "", None
    return (match[1] or match[2]).lower().rstrip("."), int(match[3]) if match[3] else None


def _is_address(host: str) -> bool:
    try:
        ipaddress.ip_address(host)
    except ValueError:
        return False
    return True


def _allowed_names() -> set[str]:
    names = set()
    for text in os.environ.get(HOSTS_VARIABLE, "").replace(",", " ").split():
        if not (name := _host_and_port(text)[0]):
            raise ValueError(
                f"{HOSTS_VARIABLE} holds {text!r}, which is not a host's name: "
                "write names with commas between them, as in roof.example.org,roof.lan"
            )
        names.add(name)
    return names


@dataclass(frozen=True)
class Access:
    host: str
    family: socket.AddressFamily
    address: tuple
    names: set[str]
    token: bytes = field(repr=False)

    @classmethod
    def of(cls, listen: str) -> "Access":
        """With the token and the further names that the environment gives."""
        host, port = _host_and_port(listen)
        if not host or port is None or port > LAST_PORT:
            raise ValueError(
                f"{listen!r} is not an address to listen on: write HOST:PORT, as in {DEFAULT_LISTEN}"
            )
        try:
            # IPv4 first, since `localhost` is often both and people then type 127.0.0.1.
            family, *_, address = min(socket.getaddrinfo(host, port, type=socket.SOCK_STREAM))
        except (OSError, UnicodeError):
            raise ValueError(f"the page cannot listen on {listen}: the name {host} is not known") from None
        token = os.fsencode(os.environ.get(TOKEN_VARIABLE, "").strip())
        names = {"localhost", host, *_allowed_names()}
        if not ipaddress.ip_address(address[0]).is_loopback:
            if not token:
                raise ValueError(
                    f"other machines could reach the page on {listen}, so it needs a token: set the "
                    f"environment variable {TOKEN_VARIABLE} to a long secret, or listen on {DEFAULT_LISTEN}"
                )
            own_name = socket.gethostname().lower()
            names |= {own_name, f"{own_name.partition('.')[0]}.local"}
        return cls(host, family, address, names, token)

    def bound_socket(self) -> socket.socket:
        try:
            bound = socket.create_server(self.address, family=self.family)
        except OSError as error:
            is_taken = error.errno == errno.EADDRINUSE
            cause = "another program uses that port" if is_taken else os.strerror(error.errno or 0).lower()
            raise ValueError(
                f"the page cannot listen on {self._authority(self.host, self.address[1])}: {cause}. "
                "Give another address with --listen"
            ) from None
        # Connections inherit it. Without it, a body waits 40 ms for the answer to its headers.
        bound.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        return bound

    @staticmethod
    def _authority(host: str, port: int) -> str:
        return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"

    def url(self, port: int) -> str:
        is_everywhere = ipaddress.ip_address(self.address[0]).is_unspecified
        return f"http://{self._authority(socket.gethostname() if is_everywhere else self.host, port)}"

    def knows_host(self, header: str) -> bool:
        """Another site can point a name of its own at this machine, but it cannot do that with an address."""
        host, _ = _host_and_port(header)
        return host in self.names or _is_address(host)

    def admits(self, authorization: str) -> bool:
        """The token comes as a bearer's, or as the password of Basic authentication with any user name."""
        if not self.token:
            return True
        scheme, _, text = authorization.partition(" ")
        given = text.encode("latin-1").strip()
        if scheme.lower() == "basic":
            try:
                given = base64.b64decode(given, validate=True).partition(b":")[2]
            except ValueError:
                return False
        elif scheme.lower() != "bearer":
            return False
        # Digests are equally long, so the time taken does not tell the token's length either.
        return hmac.compare_digest(sha256(given).digest(), sha256(self.token).digest())

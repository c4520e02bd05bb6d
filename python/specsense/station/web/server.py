"""The page's server, which runs beside a monitor or a hub."""

import threading
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from ...analysis.readings import Reading
from ...core.files import readable
from ..intake import Listener
from ..store.rows import Alert
from . import EXTRA_MODULES, INSTALL_EXTRA
from .access import Access
from .site import Site

# A browser opens six. The limit leaves the process enough file descriptors for its store.
MOST_CONNECTIONS = 256
CLOSING_S = 1  # For answers that are under way


class Page(Listener):
    """It listens as soon as it is made, and answers while it is used in a `with`.

    `recordings` is the folder of the alerts' recordings. `counters` gives a hub's counts of messages.
    """

    def __init__(
        self,
        listen: str,
        store_path: Path,
        title: str,
        recordings: Path | None = None,
        counters: Callable[[], dict[str, float]] = dict,
    ) -> None:
        access = Access.of(listen)
        if missing := [name for name in EXTRA_MODULES if not find_spec(name)]:
            raise ValueError(f"the page needs {', '.join(missing)}: {INSTALL_EXTRA}")
        import uvicorn

        from .guard import Guard
        from .routes import application

        self._site = Site(Path(store_path).absolute(), readable(title), recordings, counters)
        settings = uvicorn.Config(
            Guard(application(self._site), access),
            loop="asyncio",
            http="h11",
            ws="none",
            lifespan="off",
            log_config=None,
            log_level="error",
            access_log=False,
            proxy_headers=False,
            server_header=False,
            limit_concurrency=MOST_CONNECTIONS,
            timeout_graceful_shutdown=CLOSING_S,
        )
        self._server, self._socket = uvicorn.Server(settings), access.bound_socket()
        self._thread = threading.Thread(
            target=self._server.run, args=[[self._socket]], name="page", daemon=True
        )
        self.url = access.url(self._socket.getsockname()[1])

    def __enter__(self) -> "Page":
        self._thread.start()
        return self

    def __exit__(self, *failure: Any) -> None:
        self.close()

    def close(self) -> None:
        self._site.is_closing = self._server.should_exit = True
        if self._thread.is_alive():
            self._thread.join()
        self._socket.close()

    def on_reading(self, reading: Reading) -> None:
        self._site.presence.add(reading)
        self._site.history.add(reading)

    def on_facts(self, sensor: str, facts: dict[str, Any]) -> None:
        self._site.presence.describe(sensor, facts)

    def on_alert(self, alert: Alert, is_new: bool) -> None:
        if is_new:
            self._site.count_alert(alert.kind)

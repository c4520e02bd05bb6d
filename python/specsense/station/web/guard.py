"""What every request must pass, and the headers that every answer carries."""

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from . import HOSTS_VARIABLE, TOKEN_VARIABLE
from .access import Access

# Bokeh lays out its pictures with style elements. A style can fetch nothing from elsewhere, and runs no code.
HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self' 'unsafe-inline'; "
    "img-src 'self' data:; connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "no-store",
}


class Guard:
    def __init__(self, app: ASGIApp, access: Access) -> None:
        self._app, self._access = app, access

    def _refusal(self, scope: Scope) -> Response | None:
        headers = Headers(scope=scope)
        if not self._access.knows_host(headers.get("host", "")):
            return PlainTextResponse(
                f"This station does not answer to that name. Use its address, or add the name to the "
                f"environment variable {HOSTS_VARIABLE} where it runs.\n",
                403,
            )
        if not self._access.admits(headers.get("authorization", "")):
            return PlainTextResponse(
                f"This station needs the token that it was given in {TOKEN_VARIABLE}. Send it as a Bearer "
                "token, or in a browser as the password, with any user name.\n",
                401,
                {"WWW-Authenticate": 'Basic realm="specsense", charset="UTF-8"'},
            )
        if scope["method"] not in ("GET", "HEAD"):
            return PlainTextResponse("Nothing can be changed here: use GET.\n", 405, {"Allow": "GET, HEAD"})
        return None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        await (self._refusal(scope) or self._app)(scope, receive, send_with_headers)

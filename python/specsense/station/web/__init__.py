"""The page and the API of a monitor or a hub. `server.Page` serves them, and docs/page.md describes them."""

DEFAULT_LISTEN = "127.0.0.1:8080"
TOKEN_VARIABLE, HOSTS_VARIABLE = "SPECSENSE_TOKEN", "SPECSENSE_HOSTS"
# The modules of the extra `station`, which only `server.Page` may lead to importing.
EXTRA_MODULES = ("anyio", "bokeh", "prometheus_client", "starlette", "uvicorn")
INSTALL_EXTRA = "run `pip install '.[station]'` in the project's folder"

"""A Prefect server as a child process, which ends when its parent does, however that ends."""

import os
import secrets
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from sgrdb.errors import SgrdbError

_START_SECONDS = 300
QUIET = {
    "DO_NOT_TRACK": "1",
    "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
    "PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY": "false",
    "PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL": "CRITICAL",
    "PREFECT_LOGGING_ROOT_LEVEL": "CRITICAL",
}


@contextmanager
def temporary_server(home: Path) -> Iterator[Callable[[], None]]:
    """Point Prefect at a private server, unless one is configured. Yields a function that waits for it.

    Call this before Prefect is imported: it reads its settings then.
    """
    os.environ.update({name: value for name, value in QUIET.items() if name not in os.environ})
    if os.environ.get("PREFECT_API_URL"):
        yield lambda: _wait_for(os.environ["PREFECT_API_URL"], None, home)
        return
    home.mkdir(parents=True, exist_ok=True)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        password = f"sgrdb:{secrets.token_hex(16)}"
        settings = {
            "PREFECT_HOME": str(home),
            "PREFECT_API_URL": f"http://127.0.0.1:{listener.getsockname()[1]}/api",
            "PREFECT_API_AUTH_STRING": password,
            "PREFECT_SERVER_API_AUTH_STRING": password,
        }
        with (home / "server.log").open("w") as log:
            process = subprocess.Popen(
                [sys.executable, "-P", "-m", __name__, str(listener.fileno())],
                env=os.environ | settings,
                pass_fds=[listener.fileno()],
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
    before = dict(os.environ)
    os.environ.update(settings)
    try:
        yield lambda: _wait_for(settings["PREFECT_API_URL"], process, home)
    finally:
        os.environ.clear()
        os.environ.update(before)
        process.communicate()


def _wait_for(url: str, process: subprocess.Popen[bytes] | None, home: Path) -> None:
    import httpx

    deadline = time.monotonic() + (_START_SECONDS if process else 10)
    while time.monotonic() < deadline and (process is None or process.poll() is None):
        try:
            httpx.get(f"{url}/health", timeout=2, trust_env=process is None)
            return
        except httpx.HTTPError:
            time.sleep(0.1)
    if process:
        raise SgrdbError(f"The Prefect server did not start. See {home / 'server.log'}.")
    raise SgrdbError(f"No Prefect server answers at {url}. Start it, or unset PREFECT_API_URL.")


def _serve(listener: int) -> None:
    def follow_parent() -> None:
        os.read(0, 1)
        os._exit(0)

    threading.Thread(target=follow_parent, daemon=True).start()
    import uvicorn
    from prefect.server.api.server import create_app

    uvicorn.run(create_app(ephemeral=True, final=True), fd=listener, log_level="error")


if __name__ == "__main__":
    _serve(int(sys.argv[1]))

import gc
import logging
import os
import signal
import time
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from pathlib import Path
from threading import Thread
from typing import Annotated

import psutil
import typer

from kinesic.protocol import DEFAULT_PORT
from kinesic_server.cli import options
from kinesic_server.daemon.server import Addresses, Settings, serve_until
from kinesic_server.engine import Engine, open_engine


def serve(
    host: Annotated[str, typer.Option(help="Anything but loopback needs --token.")] = "127.0.0.1",
    port: options.Port = DEFAULT_PORT,
    zmq: Annotated[
        str | None, typer.Option(metavar="ENDPOINT", help="Serve ZeroMQ too, such as on tcp://127.0.0.1:7448.")
    ] = None,
    pack: options.Pack = None,
    model: options.Model = None,
    backend: options.Backend = "auto",
    gestures: options.Gestures = None,
    token: Annotated[str | None, typer.Option(envvar="KINESIC_TOKEN", help="A secret that clients must give.")] = None,
    allow_origin: Annotated[
        list[str] | None, typer.Option(metavar="URL", help="A web origin that may connect without a token.")
    ] = None,
    tls_cert: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A PEM certificate chain: serve wss:// and https://.")
    ] = None,
    tls_key: Annotated[Path | None, typer.Option(metavar="FILE", help="Its key, if that is in another file.")] = None,
    max_moving: Annotated[
        int | None,
        typer.Option(min=1, metavar="N", help="Characters in motion at once. By default, what keeps them on time."),
    ] = None,
    exit_with_parent: Annotated[
        bool, typer.Option("--exit-with-parent", help="Stop when the program that started this does, even by a crash.")
    ] = False,
) -> None:
    """Run the daemon until Ctrl-C, which gives lines up to 10 s to finish."""
    if exit_with_parent:
        _exit_with_parent()
    settings = Settings(host, port, zmq, token, tuple(allow_origin or ()), tls_cert, tls_key, max_moving)
    run(open_engine(pack, backend, model, gestures), settings)


def _exit_with_parent() -> None:
    # Launchers, such as kinesic.exe and a virtual environment's python.exe, come between and have our command line.
    watched = []
    with suppress(psutil.Error):
        for ancestor in psutil.Process().parents():
            watched.append(ancestor)
            if "--exit-with-parent" not in ancestor.cmdline():
                break

    def watch() -> None:
        with suppress(psutil.NoSuchProcess):
            while watched and all(each.is_running() and each.status() != psutil.STATUS_ZOMBIE for each in watched):
                time.sleep(0.5)
        os._exit(0)

    Thread(target=watch, name="kinesic-parent", daemon=True).start()


def run(engine: Engine, settings: Settings, then: Callable[[Addresses], object] = lambda _: None) -> None:
    def announce(addresses: Addresses) -> None:
        gc.freeze()  # Or each full collection would pause to look through all that has been loaded.
        urls = " and ".join(url for url in (addresses.url, addresses.zmq_url) if url)
        print(f"Kinesic is listening on {urls} ({engine.backend_name}). Viewer: {addresses.http_url}", flush=True)
        then(addresses)

    drain: Future[None] = Future()
    stop: Future[None] = Future()

    def on_signal(number: int, _: object) -> None:
        if not drain.done():
            drain.set_result(None)
            if number == signal.SIGINT:  # Not with `print`, which the signal may have interrupted.
                os.write(2, b"Stopping: lines have up to 10 s to finish. Ctrl-C again stops at once.\n")
        elif not stop.done():
            stop.set_result(None)

    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    numbers = [number for number in signal.Signals if number.name in ("SIGINT", "SIGTERM", "SIGBREAK")]
    before = {number: signal.signal(number, on_signal) for number in numbers}
    try:
        serve_until(engine, settings, announce, stop, drain)
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)

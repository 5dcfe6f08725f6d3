import webbrowser
from threading import Thread
from typing import Annotated

import typer

from kinesic.protocol import DEFAULT_PORT
from kinesic_server.cli import options
from kinesic_server.cli.serve import run
from kinesic_server.daemon.server import Addresses, Settings
from kinesic_server.engine import open_engine


def demo(
    port: options.Port = DEFAULT_PORT,
    pack: options.Pack = None,
    model: options.Model = None,
    backend: options.Backend = "auto",
    gestures: options.Gestures = None,
    browser: Annotated[bool, typer.Option(help="Open the page in the default browser.")] = True,
) -> None:
    """Run the daemon and open the viewer, with a sample line playing."""

    def show(addresses: Addresses) -> None:
        page = f"{addresses.http_url}/?demo"
        print(f"The demo is at {page} and Ctrl-C stops it.", flush=True)
        if browser:
            # Some browsers do not return until they are closed.
            Thread(target=webbrowser.open, args=(page,), daemon=True).start()

    run(open_engine(pack, backend, model, gestures), Settings(port=port), show)

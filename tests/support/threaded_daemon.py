"""The daemon with its sockets, on a thread of the test's own process."""

from concurrent.futures import Future
from contextlib import contextmanager
from threading import Thread

from kinesic.errors import DaemonError, InputError
from kinesic_server.daemon.server import serve_until


@contextmanager
def serving_in_thread(engine, settings):
    ready, stop = Future(), Future()

    def serve():
        try:
            serve_until(engine, settings, ready.set_result, stop)
        except (DaemonError, InputError) as error:
            ready.set_exception(error)

    thread = Thread(target=serve, name="kinesic-daemon", daemon=True)
    thread.start()
    try:
        yield ready.result()
    finally:
        stop.set_result(None)
        thread.join()

"""What tests of a deployed daemon share: a certificate, plain HTTP, and the daemon as a process."""

import http.client
import os
import re
import subprocess
import sys
import time
from contextlib import contextmanager
from urllib.parse import urlsplit

import trustme

SECRET = "a secret that is long enough to sign with"


def certify(folder):
    """The files of a private authority, and of a certificate and key for loopback."""
    authority = trustme.CA()
    authority.cert_pem.write_to_path(folder / "ca.pem")
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(folder / "daemon.pem")
    return folder / "ca.pem", folder / "daemon.pem"


def get(url, path, **headers):
    """The response, with its `body`."""
    connection = http.client.HTTPConnection(urlsplit(url).netloc)
    connection.request("GET", path, headers={name.replace("_", "-"): value for name, value in headers.items()})
    with connection.getresponse() as response:
        response.body = response.read()
        return response


def until(condition):
    end = time.monotonic() + 60
    while not (value := condition()):
        assert time.monotonic() < end, "it never came true"
        time.sleep(0.02)
    return value


def _url_of(process):
    found = re.search(r"wss?://\S+", process.stdout.readline())
    assert found, process.stderr.read()
    return found[0]


@contextmanager
def serve_process(*arguments, token="", **options):
    """`kinesic serve`. Its `url` is a call that waits until it listens."""
    command = [sys.executable, "-m", "kinesic_server.cli", "serve", "--backend", "cpu", "--port", "0", *arguments]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, env=os.environ | {"KINESIC_TOKEN": token}, **pipes, **options) as process:
        process.url = lambda: _url_of(process)
        try:
            yield process
        finally:
            process.kill()

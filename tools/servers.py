"Servers on the loopback interface, for the notebooks that read remote files."

import logging
import re
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any
from unittest import mock


class FileServer(ThreadingHTTPServer):
    "Serves `directory`. Each of `faults` fails one response: a status, or `'drop'` to truncate."

    request_queue_size = 64

    def __init__(self, directory: Path, ranges: bool) -> None:
        super().__init__(("127.0.0.1", 0), partial(_Handler, directory=str(directory)))
        self.url, self.ranges = f"http://127.0.0.1:{self.server_port}", ranges
        self.faults: list[int | str] = []
        self.requests: list[tuple[str, int]] = []  # The path and first byte of each GET.
        self.before: Callable[[], object] = lambda: None


class _Handler(SimpleHTTPRequestHandler):
    server: FileServer

    def do_GET(self) -> None:
        server, file = self.server, Path(self.translate_path(self.path))
        range_match = server.ranges and re.fullmatch(
            r"bytes=(\d+)-(\d*)", self.headers["Range"] or ""
        )
        start = int(range_match[1]) if range_match else 0
        if self.command == "GET":
            server.requests.append((self.path, start))
        server.before()
        fault = server.faults.pop(0) if server.faults else None
        if isinstance(fault, int):
            return self.send_error(fault)
        if not file.is_file():
            return super().do_GET() if self.command == "GET" else super().do_HEAD()
        data = file.read_bytes()
        body = data[start : int(range_match[2]) + 1 if range_match and range_match[2] else None]
        if range_match and not body:
            return self.send_error(416)
        self.send_response(206 if range_match else 200)
        if range_match:
            self.send_header("Content-Range", f"bytes {start}-{start + len(body) - 1}/{len(data)}")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        if self.command == "GET":
            with suppress(ConnectionError):
                self.wfile.write(body[: len(body) // 2] if fault else body)

    do_HEAD = do_GET

    def log_message(self, format: str, *args: Any) -> None:
        pass


@contextmanager
def http_server(directory: Path, ranges: bool = True) -> Iterator[FileServer]:
    "Yield a running `FileServer`, which supports `Range` headers if `ranges`."
    with FileServer(directory, ranges) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


@contextmanager
def s3_server() -> Iterator[Any]:
    "Start an empty S3 server, point fsspec at it, and yield its file system."
    import fsspec
    from moto.server import ThreadedMotoServer

    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    # With an endpoint, keys and a region all given, the client has nothing to look up elsewhere.
    with mock.patch.dict("os.environ", AWS_EC2_METADATA_DISABLED="true"):
        server.start()
        options = {"key": "made-up", "secret": "made-up"}
        options["endpoint_url"] = f"http://127.0.0.1:{server.get_host_and_port()[1]}"
        region = {"client_kwargs": {"region_name": "eu-west-1"}}
        try:
            with mock.patch.dict(fsspec.config.conf, s3=options | region):
                yield fsspec.filesystem("s3")
        finally:
            server.stop()

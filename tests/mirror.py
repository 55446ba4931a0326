"""A server on loopback that stands in for the benchmarks' own."""

import hashlib
import threading
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np

from mimn_engine.data.benchmarks.catalogue import BENCHMARKS


class Mirror(ThreadingHTTPServer):
    def __init__(self, monkeypatch):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.files, self.asked, self._monkeypatch = {}, [], monkeypatch
        self.refusals = []  # a status and its headers, for each of the next requests
        self.flowing = threading.Event()  # while it is clear, a download hangs half way
        self.flowing.set()
        monkeypatch.setenv("MIMN_MIRROR", f"http://127.0.0.1:{self.server_port}")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def invent(self, name, n_bags=92, n_instances=476, n_features=166, n_positive=47):
        """Serve made-up bags under this name. The default counts are Musk1's."""
        bag = np.sort(np.arange(n_instances) % n_bags)
        values = np.random.default_rng(0).normal(size=(n_instances, n_features)) + (bag < n_positive)[:, None]
        lines = [",".join(["bag", "label", *(f"f{k}" for k in range(n_features))])]
        for number, row in zip(bag, values.round(2), strict=True):
            lines.append(",".join(map(str, [number, int(number < n_positive), *row])))
        content = "\n".join(lines).encode()
        invented = replace(BENCHMARKS[name], sha256=hashlib.sha256(content).hexdigest(), n_bytes=len(content))
        self._monkeypatch.setitem(BENCHMARKS, name, invented)
        self.files[invented.file.path.name] = content
        return invented.file

    def close(self):
        self.flowing.set()
        self.shutdown()
        self.server_close()

    def handle_error(self, *_):
        """A cancelled download hangs up."""


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(name := self.path.removeprefix("/"))
        if self.server.refusals:
            status, headers = self.server.refusals.pop(0)
            self.send_response(status)
            for header in headers.items():
                self.send_header(*header)
            self.end_headers()
            return
        if (content := self.server.files.get(name)) is None:
            self.send_error(404)
            return
        self.send_response(200)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content[: len(content) // 2])
        self.server.flowing.wait()
        self.wfile.write(content[len(content) // 2 :])

    def log_message(self, *_):
        pass

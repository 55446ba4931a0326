"""For tests of encoders: stand-ins for the network and the Hub, and the need for the real ones."""

import hashlib
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np
from PIL import Image

from mimn_engine.data.readers.encoders import choice, colour_scale, hub, picture_encoder, text_encoder


def write_model(folder, seed=0, **config):
    """Enough of a model's folder for everything but the network."""
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "config.json").write_text(json.dumps({"model_type": "dinov2", "patch_size": 14} | config))
    header = json.dumps({"w": {"dtype": "F32", "shape": [64], "data_offsets": [0, 256]}}).encode()
    weights = np.random.default_rng(seed).random(64, np.float32).tobytes()
    (folder / "model.safetensors").write_bytes(len(header).to_bytes(8, "little") + header + weights)
    return folder


def write_text_model(folder, seed=0):
    (write_model(folder, seed, model_type="bert") / "tokenizer.json").write_text("{}")
    return folder


class StandIn:
    """A network that gives tiles their mean colour and sentences their letters; a Hub with every model."""

    def __init__(self, monkeypatch, folder, with_hub=True):
        self.encoded, self.downloads, self.noise, self.folder = 0, [], 0, folder
        self.settings_read = 0
        self.sentences = []  # as they were given to the network
        monkeypatch.setattr(choice, "has_extra", lambda extra: True)
        monkeypatch.setattr(picture_encoder, "encode_in_worker", self._encode)
        monkeypatch.setattr(text_encoder, "encode_in_worker", self._count_letters)
        monkeypatch.setattr(colour_scale, "processor_settings_in_worker", self._settings)
        if with_hub:
            find = hub.find_locally
            monkeypatch.setattr(
                hub,
                "find_locally",
                lambda name, kind: find(name, kind) if Path(name).is_absolute() else self._find(name),
            )
            monkeypatch.setattr(hub, "download", self._download)
            monkeypatch.setattr(hub, "host", lambda: "hub.example")

    def _encode(self, module, files, colours, *arguments):
        self.encoded += 1
        if module == "patch_network":
            return (arguments[0].mean(axis=(1, 2)) / 255 + self.noise).astype(np.float16)
        _, image, grid, _ = arguments
        means = np.asarray(Image.fromarray(image).resize(grid[::-1], Image.Resampling.BOX))
        return (means.reshape(-1, 3) / 255 + self.noise).astype(np.float16)

    def _count_letters(self, module, files, prefix, takes_first_token, texts):
        self.sentences += [prefix + text for text in texts]
        counts = [[text.count(letter) for letter in "abcdefghijklmnop"] for text in texts]
        return (np.array(counts) + self.noise).astype(np.float16)

    def _settings(self, folder):
        self.settings_read += 1
        return json.loads((folder / "preprocessor_config.json").read_bytes())

    def _find(self, name):
        return self.folder / name if name in self.downloads else None

    def _download(self, name, kind):
        self.downloads.append(name)
        return (write_text_model if kind.extra == "text" else write_model)(self.folder / name)


class Hub(ThreadingHTTPServer):
    """On loopback, for the real client. It serves the models' folders below `folder`."""

    def __init__(self, monkeypatch, folder):
        from huggingface_hub import hf_hub_url

        super().__init__(("127.0.0.1", 0), _Handler)
        self.folder, self.asked, self.flowing = folder / "served", [], threading.Event()
        self.gives_codes = True
        self.refusal = None  # a status and the Hub's error code, as the answer to everything
        self.flowing.set()  # while it is clear, the weights hang half way
        here = f"http://127.0.0.1:{self.server_port}"
        monkeypatch.setattr("huggingface_hub.constants.ENDPOINT", here)
        template = here + "/{repo_id}/resolve/{revision}/{filename}"
        monkeypatch.setattr("huggingface_hub.constants.HUGGINGFACE_CO_URL_TEMPLATE", template)
        assert hf_hub_url("some/one", "file").startswith(here), "the client would ask the real Hub"
        monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(folder / "downloaded"))
        monkeypatch.setattr("huggingface_hub.constants.HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
        monkeypatch.setattr("huggingface_hub.constants.HF_HUB_DISABLE_TELEMETRY", True)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def close(self):
        self.flowing.set()
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_HEAD(self):
        model, _, name = self.path[1:].partition("/resolve/")
        path = self.server.folder / model / name.partition("/")[2]
        self.server.asked.append(path.name)
        content = path.read_bytes() if path.is_file() else b""
        missing = 404, "EntryNotFound" if path.parent.exists() else "RepoNotFound"
        status, code = self.server.refusal or ((200, None) if content else missing)
        self.send_response(status)
        if code and self.server.gives_codes:
            self.send_header("X-Error-Code", code)
        self.send_header("X-Repo-Commit", "1" * 40)
        self.send_header("ETag", f'"{hashlib.sha256(content).hexdigest()}"')
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        return content

    def do_GET(self):
        content = self.do_HEAD()
        self.wfile.write(content[: len(content) // 2])
        if self.path.endswith(".safetensors"):
            self.server.flowing.wait()
        self.wfile.write(content[len(content) // 2 :])

    def log_message(self, *_):
        pass

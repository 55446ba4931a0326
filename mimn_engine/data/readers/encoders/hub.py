"""Finding an encoder's files: in a folder, among earlier downloads, or on the Hugging Face Hub."""

import os
import re
import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from itertools import chain
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from tqdm import tqdm

from mimn_engine.data.questions import quoted
from mimn_engine.data.readers.encoders.model_files import (
    CONFIG,
    INDEX,
    NO_SAFETENSORS,
    WEIGHTS,
    EncoderKind,
    read_config,
    weight_files,
)
from mimn_engine.errors import MimnError
from mimn_engine.progress import Cancelled, report

_HUB_NAME = re.compile(r"(\w[\w.-]{0,95}/)?\w[\w.-]{0,95}", re.ASCII)


def find_locally(name: str, kind: EncoderKind) -> Path | None:
    """The encoder's folder; None if it has yet to be downloaded. This uses no network."""
    if os.path.isdir(name):  # noqa: PTH112 (Path.is_dir raises on a name that is too long)
        return Path(name)
    if not _HUB_NAME.fullmatch(name) or "--" in name or ".." in name or os.path.lexists(name):
        raise MimnError(f"There is no folder {name}. An encoder is a model's folder, or its name on the Hub.")
    from huggingface_hub import try_to_load_from_cache

    if not isinstance(config := try_to_load_from_cache(name, CONFIG), str):
        return None
    folder = Path(config).parent
    # Each is a path, None if the Hub was never asked for it, or a mark that the Hub has no such file.
    groups = ([try_to_load_from_cache(name, file) for file in group] for group in kind.settings)
    lacks_settings = any(None in found and not any(isinstance(at, str) for at in found) for found in groups)
    has_weights = all((folder / file).exists() for file in weight_files(folder))
    return folder if has_weights and not lacks_settings else None


def host() -> str:
    from huggingface_hub import constants

    return urlsplit(constants.ENDPOINT).hostname or constants.ENDPOINT


def download(name: str, kind: EncoderKind) -> Path:
    """On a thread of its own, since Cancel must not wait for a silent server."""
    job, outcome = _Download(name, kind), Future[Path]()

    def run() -> None:
        try:
            outcome.set_result(job.fetch_all())
        except BaseException as error:
            outcome.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    try:
        while not wait([outcome], timeout=0.05).done:
            size = f" ({job.total / 1e6:,.0f} MB)" if job.total > 1e6 else ""
            report(min(1, job.arrived / job.total) if size else None, f"Downloading {name}{size}")
    finally:
        job.is_wanted = False
    if not isinstance(error := outcome.exception(), Exception) or isinstance(error, MimnError):
        return outcome.result()
    raise MimnError(
        f"Could not download {quoted(name)} from {host()}: {_cause_and_remedy(error)}, or get the model in "
        "another way and name its folder."
    ) from error


def _cause_and_remedy(error: Exception) -> str:
    from huggingface_hub import errors

    # The client wraps the reason why it could not ask in an error about its cache.
    cause = (error.__cause__ or error) if isinstance(error, errors.LocalEntryNotFoundError) else error
    if isinstance(cause, errors.OfflineModeIsEnabled):
        return "offline mode is on. Unset HF_HUB_OFFLINE and TRANSFORMERS_OFFLINE"
    if isinstance(cause, errors.GatedRepoError):
        return (
            "the model is gated. Ask for access on its page, and then log in with `hf auth login` or set "
            "HF_TOKEN"
        )
    if (status := _status(cause)) in (401, 403, 404):
        return "it has no such model, or gives it only to those who are logged in. Check the name"
    if status is not None:
        return f"the server answered {status}. Try again later"
    return f"{getattr(error, 'strerror', None) or 'there is no connection, or it broke off'}. Try again"


def _status(error: BaseException | None) -> int | None:
    return getattr(getattr(error, "response", None), "status_code", None)


def _remember_absence(snapshot: Path, file: str) -> None:
    """Mark the file as the Hub's cache does. The client does so only if the server gives the Hub's codes."""
    mark = snapshot.parents[1] / ".no_exist" / snapshot.name / file
    mark.parent.mkdir(parents=True, exist_ok=True)
    mark.touch()


class _Download:
    def __init__(self, name: str, kind: EncoderKind) -> None:
        self.name, self.kind = name, kind
        self.arrived, self.total, self.is_wanted = 0, 0, True

    def fetch_all(self) -> Path:
        """Weights come last, so a model that would be refused costs none, and one that has them is whole."""
        if (config := self._fetch(CONFIG)) is None:
            raise MimnError(f"{quoted(self.name)} has no {CONFIG}, so it is no transformers model.")
        folder = config.parent
        read_config(folder, self.name, self.kind)
        for file in chain(*self.kind.settings):
            if self._fetch(file) is None:
                _remember_absence(folder, file)
        if not (self._fetch(WEIGHTS) or (self._fetch(INDEX) and all(map(self._fetch, weight_files(folder))))):
            raise MimnError(f"The encoder {quoted(self.name)} {NO_SAFETENSORS}")
        return folder

    def _fetch(self, file: str) -> Path | None:
        from huggingface_hub import errors, hf_hub_download

        self._advance(0)
        try:
            return Path(hf_hub_download(self.name, file, tqdm_class=self._bar_class()))
        except errors.RemoteEntryNotFoundError:
            return None
        except errors.LocalEntryNotFoundError as error:
            if file != CONFIG and _status(error.__cause__) == 404:  # from a mirror without the Hub's codes
                return None
            raise

    def _advance(self, n_bytes: float) -> None:
        if not self.is_wanted:
            raise Cancelled
        self.arrived += int(n_bytes)

    def _bar_class(self) -> Callable[..., Any]:
        job = self

        class Bar(tqdm):
            def __init__(self, **settings: Any) -> None:
                job.arrived, job.total = settings.get("initial") or 0, settings.get("total") or 0
                super().__init__(total=job.total, disable=True)

            def update(self, n: float | None = 1) -> None:
                job._advance(n or 0)

        return Bar

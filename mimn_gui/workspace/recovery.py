"""A copy of unsaved work, kept up to date so that it outlives a kill or a crash."""

import secrets
import time
from contextlib import suppress
from pathlib import Path

from PySide6.QtCore import QLockFile, QObject, QTimer

from mimn_engine.errors import MimnError
from mimn_engine.outputs import clear_strays
from mimn_engine.user_folders import state_folder
from mimn_gui.kit import preferences
from mimn_gui.kit.runner import Runner
from mimn_gui.kit.widgets import Banner
from mimn_gui.workspace.file import WORKSPACE_SUFFIX
from mimn_gui.workspace.saving import Saving

_AUTOSAVE_MS = 2000
_KEPT_SECONDS = 30 * 24 * 3600


class Recovery(QObject):
    """Each window has a file of its own, and holds its lock. A file whose lock is free was left behind."""

    def __init__(self, saving: Saving, banner: Banner) -> None:
        super().__init__(saving)
        self._saving, self._banner = saving, banner
        self._folder = state_folder() / "recovery"
        self._path = self._folder / (secrets.token_hex(8) + WORKSPACE_SUFFIX)
        self._lock = _lock_of(self._path)
        self._kept: object = None  # the revision that was last written, or that failed to be
        self._warned = False
        self.runner = Runner(self)
        self._timer = QTimer(self, interval=_AUTOSAVE_MS)
        self._timer.timeout.connect(self.autosave)

    def start(self) -> None:
        """Begin to autosave, tidy up after killed windows, and offer their work once."""
        self._timer.start()
        folders = {self._folder, *(Path(each.location).parent for each in preferences.recent_files())}
        folders |= {Path(last)} if (last := preferences.recall("folder")) else set()
        self.runner.start(lambda: list(map(clear_strays, folders)))
        left = self.left_behind()
        if left and preferences.recall("offered") != left[0].name:
            preferences.remember("offered", left[0].name)
            self._banner.show_info(
                f"MIMN Explorer did not close properly. Your unsaved work of {when_kept(left[0])} was kept, "
                "and stays under File > Recover Work for 30 days.",
                ("Recover It", lambda: self.recover(left[0])),
            )

    def left_behind(self) -> list[Path]:
        """The newest first."""
        found = {}
        for path in self._folder.glob(f"[!.]*{WORKSPACE_SUFFIX}"):
            if path != self._path and (lock := _lock_of(path)).tryLock(0):
                with suppress(OSError):
                    if time.time() - (moment := path.stat().st_mtime) > _KEPT_SECONDS:
                        path.unlink()
                    else:
                        found[path] = moment
                lock.unlock()
        return sorted(found, key=found.__getitem__, reverse=True)

    def recover(self, path: Path) -> None:
        def take_over() -> None:
            self._banner.clear()
            with suppress(OSError):
                self._hold_lock()
                path.replace(self._path)

        self._saving.open_workspace(str(path), take_over)

    def autosave(self) -> None:
        if self.runner.busy:
            return
        revision = self._saving.revision if self._saving.unsaved_work() else None
        if revision == self._kept:
            return
        self._kept = revision
        if revision is None:
            self._discard()
            return
        with suppress(OSError):  # the writing will say what is wrong
            self._hold_lock()
        self.runner.start(self._saving.writing_job(str(self._path)), on_error=self._failed)

    def close(self) -> None:
        """For a window that closes in good order, whose work is saved or given up."""
        self._timer.stop()
        self.runner.shutdown()
        self._discard()
        self._lock.unlock()

    def _hold_lock(self) -> None:
        self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        if not self._lock.isLocked():
            self._lock.tryLock(0)

    def _discard(self) -> None:
        with suppress(OSError):
            self._path.unlink()

    def _failed(self, error: MimnError) -> None:
        if not self._warned:
            self._warned = True
            self._banner.show_error(f"Your work is not being autosaved, so save it yourself. {error}")


def when_kept(path: Path) -> str:
    return time.strftime("%d %B, %H:%M", time.localtime(path.stat().st_mtime)).lstrip("0")


def _lock_of(path: Path) -> QLockFile:
    lock = QLockFile(f"{path}.lock")
    lock.setStaleLockTime(0)  # it is stale once its process has gone, and never for its age
    return lock

"""In place of the picture, while a scene waits for a public data set that is not on this computer."""

from urllib.parse import urlsplit

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFrame

from mimn_gui.explore.state.explorer import Explorer
from mimn_gui.kit.follow import Follower
from mimn_gui.kit.widgets import STRETCH, Progress, button, column, label, row
from mimn_gui.lessons.state import Lessons


class DownloadNotice(QFrame):
    """It is no dialog, so a clicker goes on turning the scenes."""

    def __init__(self, lessons: Lessons, explorer: Explorer) -> None:
        super().__init__()
        self.setProperty("role", "card")
        self._lessons, self._loader = lessons, explorer.data.loader
        self.text, self.failure = label(role="caption", wrap=True), label(role="error", wrap=True)
        self.failure.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        for each in (self.text, self.failure):
            each.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.download = button("Download", "Download it once, and keep it", lessons.download, "primary")
        self.progress = Progress()
        self._loader.progress.connect(lambda share, _: self.progress.show_share(share))
        parts = (self.text, row(STRETCH, self.download, STRETCH), self.progress, self.failure)
        self.setLayout(column(STRETCH, *parts, STRETCH, margin=40, spacing=16))
        Follower(self, self.draw, lessons.changed, self._loader.busy_changed)

    def draw(self) -> None:
        if (benchmark := self._lessons.awaited) is None:
            return
        busy, failure = self._loader.busy, self._lessons.download_failure
        self.text.setText(
            f"{benchmark.description}\n\nThis scene needs that public data set: "
            f"{benchmark.availability} from {urlsplit(benchmark.file.url).hostname}, downloaded once."
        )
        self.download.setText("Downloading…" if busy else "Try Again" if failure else "Download")
        self.download.setEnabled(not busy)
        self.progress.setVisible(busy)
        self.failure.setText(failure)

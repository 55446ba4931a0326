import json
import os
import signal
import subprocess
import sys
import zipfile

import numpy as np
import pytest

from mimn_engine import MimnError, make_noisy_images
from mimn_engine.outputs import atomic_write
from mimn_engine.saving.documents import read_document, write_document


def test_plain_data_comes_back_as_it_went(tmp_path):
    plain = {"class": [None, True, 2**70, -np.inf, "é", (1, (2,)), {"dict": {}}], "small": np.float32(0.1)}
    data = make_noisy_images(n_bags=4)
    write_document(tmp_path / "a", "thing", [plain, data])
    again, images = read_document(tmp_path / "a", "thing")
    assert again == plain and type(again["small"]) is np.float32
    assert images.checksum() == data.checksum() and (images.pictures.images == data.pictures.images).all()


def test_other_kinds_newer_versions_and_foreign_classes_are_refused(tmp_path):
    for document, message in (
        ({"kind": "model", "version": 1}, "holds a model"),
        ({"kind": "thing", "version": 99}, "newer"),
        ({"kind": "thing", "version": 1, "content": {"class": "Popen", "dict": {}}}, "damaged"),
    ):
        with zipfile.ZipFile(tmp_path / "a", "w") as archive:
            archive.writestr("document.json", json.dumps(document))
        with pytest.raises(MimnError, match=message):
            read_document(tmp_path / "a", "thing")


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX resource limits and signals")
@pytest.mark.parametrize("disaster", ["full", "killed"])
def test_a_full_disk_or_a_kill_leaves_the_earlier_file_whole(tmp_path, disaster):
    write_document(tmp_path / "a", "thing", "earlier")
    script = f"""
import os, resource, signal, numpy as np
from mimn_engine.saving.documents import write_document
resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000))
if {disaster == "killed"}:
    signal.signal(signal.SIGXFSZ, lambda *_: os.kill(os.getpid(), signal.SIGKILL))
write_document({str(tmp_path / "a")!r}, "thing", np.zeros(100_000))
"""
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert read_document(tmp_path / "a", "thing") == "earlier"
    if disaster == "killed":
        assert result.returncode == -signal.SIGKILL
    else:
        assert "Could not write" in result.stderr and [path.name for path in tmp_path.iterdir()] == ["a"]


def test_a_folder_that_cannot_be_written_is_named(tmp_path):
    (tmp_path / "locked").mkdir(mode=0o500)
    folder = "missing" if os.access(tmp_path / "locked", os.W_OK) else "locked"  # root may write anywhere
    with pytest.raises(MimnError, match=folder), atomic_write(tmp_path / folder / "a") as scratch:
        scratch.write_text("new")

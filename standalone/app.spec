"""PyInstaller's recipe for the standalone app. build.py runs it."""

import os
import re
import sys
from importlib.metadata import version
from pathlib import Path

from PyInstaller.utils.hooks import collect_data_files, copy_metadata

ROOT = Path(SPECPATH).parent
NAME = "MIMN Explorer"
PACKAGES = ("mimn_engine", "mimn_gui")
sys.path.insert(0, str(ROOT))

from mimn_gui.system_libraries import missing_libraries_message

os.environ["QT_QPA_PLATFORM"] = "xcb"
if message := missing_libraries_message():  # the app takes them from this computer
    sys.exit(message)
os.environ["QT_QPA_PLATFORM"] = "offscreen"

from PySide6.QtCore import QSize
from PySide6.QtGui import QImageReader

icon = str(Path(workpath) / "icon.png")  # which PyInstaller converts for Windows and macOS
reader = QImageReader(str(ROOT / "assets/icon.svg"))
reader.setScaledSize(QSize(512, 512))
assert reader.read().save(icon)

# Methods, optimizers, readers and commands are imported by name, so every module goes in.
ours = [
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")
    for package in PACKAGES
    for path in (ROOT / package).rglob("*.py")
]
data = [
    (ROOT / "assets", "mimn_assets"),
    *(each for package in PACKAGES for each in collect_data_files(package)),
    *copy_metadata("mimn-explorer", recursive=True),  # versions, and the libraries' licences
]
EXTRAS = "torch transformers huggingface_hub tokenizers timm openslide anndata dask distributed"
UNUSED = """tkinter setuptools pytest mypy rich pygments jinja2 yaml fsspec tornado matplotlib.pyplot PIL._avif
    PySide6.QtNetwork cvxopt.gsl cvxopt.glpk cvxopt.dsdp cvxopt.fftw"""

analysis = Analysis(
    [str(ROOT / "standalone/main.py")],
    pathex=[str(ROOT)],
    hiddenimports=[*ours, "joblib.externals.loky.backend.popen_loky_posix"],
    datas=data,
    excludes=[*EXTRAS.split(), *UNUSED.split(), "mimn_assets"],
    hooksconfig={"matplotlib": {"backends": ["Agg", "PDF", "SVG"]}},
    module_collection_mode=dict.fromkeys(PACKAGES, "pyz+py"),  # results record a checksum of the source
)
# Every Linux desktop has its own fonts, GTK and C++ libraries. These are the ones that it may lack.
analysis.exclude_system_libraries(
    "libxcb-* libxkbcommon* libssl* libcrypto* libffi* libbz2* liblzma* libzstd* libsqlite* libmpdec*".split()
)

UNUSED_FILES = re.compile(
    r"Qt6?(Qml|Quick|Pdf|VirtualKeyboard|EglF[Ss]|Network)|[/\\](translations|tests|sample_data|__pycache__)[/\\]"
    r"|egldeviceintegrations|q(eglfs|vnc|tuiotouch|pdf|tvirtualkeyboard)|opengl32sw"
    r"|direct_url\.json"  # it names the builder's folder
)
files = [entry for entry in analysis.binaries + analysis.datas if not UNUSED_FILES.search(entry[0])]
# This hook would have matplotlib look for fonts anew in every process.
scripts = [entry for entry in analysis.scripts if entry[0] != "pyi_rth_mplconfig"]

modules = PYZ(analysis.pure)
programs = [
    EXE(modules, scripts, exclude_binaries=True, name=name, console=name == "mimn", upx=False,
        icon=None if sys.platform == "linux" else icon)
    for name in ("mimn", "mimn-gui")
]
folder = COLLECT(*programs, files, name="mimn-explorer", upx=False)
if sys.platform == "darwin":
    BUNDLE(
        folder,
        name=f"{NAME}.app",
        icon=icon,
        version=version("mimn-explorer"),
        info_plist={"CFBundleExecutable": "mimn-gui", "LSBackgroundOnly": False},
    )

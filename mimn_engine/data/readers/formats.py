"""Which format a file has, judged by its content."""

import re
import zipfile
from pathlib import Path

from mimn_engine.data.readers.file_errors import damage_reported
from mimn_engine.data.readers.text import encoding_of
from mimn_engine.errors import MimnError

_HDF5 = b"\x89HDF\r\n\x1a\n"
_SIGNATURES = {
    "hdf5": re.escape(_HDF5) + rb"|.{512}" + re.escape(_HDF5),  # MATLAB 7.3 puts its own header first
    "matlab": rb"MATLAB.{118}(\x00\x01IM|\x01\x00MI)",
    "npy": rb"\x93NUMPY",
    "zip": rb"PK(\x03\x04|\x05\x06)",
    "gzip": rb"\x1f\x8b",
    "bzip2": rb"BZh\d1AY&SY",
    "xz": rb"\xfd7zXZ",
    "picture": rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|II[*+]\x00|MM\x00[*+]|RIFF....WEBP|BM....\x00{4}",
    "pickle": rb"\x80[\x02-\x05]|\((dp0|lp0)\n|c[\w.]+\n_?reconstruct",
    "compress": rb"\x1f\x9d",
    "xls": rb"\xd0\xcf\x11\xe0",
    "parquet": rb"PAR1\x15|ARROW1\x00",
    "tar": rb".{257}ustar[\x00 ]",
}
_SPARSE_ROW = re.compile(
    rb"[^\s,;]+(\s+qid:\S+)?\s+\d+:[-+.\de]+(\s+\d+:|\s*#|$)|[^\s:,;]+:[^\s:,;]+:[-+]?\d+$"
    rb"|([^,]+,){3}\s*(?!\d\d:\d\d$)\d+:[-+.\de]+(\s*,\s*\d+:[-+.\de]+)*+[\s,]*$",
    re.IGNORECASE,
)
# These would pass for HDF5 or text, and be misread.
_LOOKALIKES = (".loom", ".fcs")
_SAVE_AS_NPZ = (
    "which can run code and so is never opened. If you trust it, load it in Python and save plain arrays: "
)
AS_TORCH = (
    f"a PyTorch file, and so a pickle, {_SAVE_AS_NPZ}np.save('slide.npy', torch.load('slide.pt').numpy())."
)
REFUSALS = {
    "pickle": f"It is a Python pickle, {_SAVE_AS_NPZ}np.savez('data.npz', features=np.vstack(bags), "
    "bag_sizes=[len(bag) for bag in bags], labels=labels).",
    "torch": f"It is {AS_TORCH}",
    "compress": "It is packed with Unix compress. Unpack it first, with gunzip or 7-Zip.",
    "xls": "It is an old Excel file, or one with a password. Save it as plain .xlsx or .csv.",
    "ods": "It is an OpenDocument file. Save it as .xlsx or .csv.",
    "parquet": "It is a Parquet or Arrow file. Save it as .csv, for example with pandas' to_csv.",
    "tar": "It is a tar archive. Unpack it first, then open the file or folder inside.",
    "saved": "It is a saved model or workspace, not a data set. Open it as one of those.",
    "empty": "The file is empty. Export or download it again.",
    "markup": "It holds a web page, XML or JSON, not a table. Export or download the data as .csv.",
    "names": "It only describes the columns. Open the .data file beside it.",
    "lfs": "It is a Git LFS pointer, not the data. Fetch the data with `git lfs pull`.",
}


def unread_kind(subject: str) -> str:
    """The refusal of a kind of file, such as "It holds 6 .wav files"."""
    return (
        f"{subject}, and so not in a known format for bags. Make a table of each such file, with a row for "
        "each instance (a cell, a patch, a moment of sound) and a column for each feature. Save the tables "
        "as .csv under the files' names, in one folder with their labels."
    )


def format_of(path: Path) -> str:
    """Raises for formats that are recognised but not read, with the way to convert them."""
    with path.open("rb") as file:
        head = file.read(1 << 16)
    kind = next((kind for kind, start in _SIGNATURES.items() if re.match(start, head, re.DOTALL)), None)
    if kind == "zip":
        kind = _zip_format(path)
    elif kind == "hdf5" and path.suffix.lower() == ".h5ad":
        kind = "h5ad"
    elif kind == "pickle" and path.suffix.lower() in (".pt", ".pth"):
        kind = "torch"
    kind = kind or ("names" if path.suffix == ".names" else _text_format(head))
    if kind == "binary" or path.suffix.lower() in _LOOKALIKES:
        raise MimnError(unread_kind(f"It is a {path.suffix.lower() or 'binary'} file"))
    if kind in REFUSALS:
        raise MimnError(REFUSALS[kind])
    return kind


def _zip_format(path: Path) -> str:
    with damage_reported("zip file"), zipfile.ZipFile(path) as archive:
        names = archive.namelist()
    for kind, member in (("workbook", "xl/workbook.xml"), ("ods", "content.xml"), ("saved", "document.json")):
        if member in names:
            return kind
    if any(name.endswith("/data.pkl") for name in names):
        return "torch"
    is_npz = names and all(name.endswith(".npy") and "/" not in name for name in names)
    return "npz" if is_npz and path.suffix.lower() != ".zip" else "zip"


def _text_format(head: bytes) -> str:
    head = head.decode(encoding_of(head[:1024]), "ignore").lstrip("\ufeff \t\r\n").encode()
    if not head:
        return "empty"
    if len(re.findall(rb"[\x00-\x08\x0e-\x19]", head[:256])) > 4 or not re.search(rb"[\s,;:|]", head):
        return "binary"
    first = next(
        (line for line in map(bytes.strip, head.splitlines()) if line and line[0] not in b"%#`"), b""
    )
    if first.lower().startswith((b"@relation", b"@attribute")):
        return "arff"
    if _SPARSE_ROW.match(first):
        return "svmlight"
    if first.startswith(b"version https://git-lfs"):
        return "lfs"
    return (
        "markup" if re.match(rb'<(!|\?xml|html)|[\[{]\s*("|\[|\{|$)', first, re.IGNORECASE) else "delimited"
    )

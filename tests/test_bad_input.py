"""Damaged files, files past a limit, and files that try to leave their folder."""

import gzip
import io
import pickle
import struct
import subprocess
import sys
import zipfile
import zlib
from pathlib import Path

import nibabel
import numpy as np
import openpyxl
import pytest
from PIL import Image
from pydicom import uid

from core.errors import InputError
from tests import phantom
from workflows.incoming import Incoming
from workflows.model_exchange import import_model

pytest.importorskip("resource", reason="These need a memory cap.")
ROOT = Path(__file__).parents[1]
TRIALS = {
    "dicom": 400, "volumes": 450, "masks": 600, "pictures": 600,
    "predictions": 300, "measurements": 300, "cohorts": 90, "models": 40,
}  # fmt: skip
_CAPPED = """
import resource, sys, time
from pathlib import Path
from tests import fuzzing
resource.setrlimit(resource.RLIMIT_DATA, (2**30, 2**30))
readers = {".png": fuzzing.read_picture} | dict.fromkeys((".csv", ".xlsx"), fuzzing.evaluate_table)
for path in sorted(Path(sys.argv[1]).iterdir()):
    started = time.process_time()
    try:
        readers.get(path.suffix, fuzzing.scan_files.load_scan)(path)
    except fuzzing.InputError as error:
        print(path.name, time.process_time() - started, error)
"""


def python(*arguments):
    command = [sys.executable, *map(str, arguments)]
    done = subprocess.run(
        command, cwd=ROOT, capture_output=True, text=True, errors="replace", timeout=300
    )
    assert done.returncode == 0, done.stderr[-3000:]
    return done.stdout


@pytest.mark.parametrize("kind", TRIALS)
def test_a_damaged_file_gives_a_result_or_a_message(kind):
    results, messages = map(int, python("-m", "tests.fuzzing", kind, TRIALS[kind]).split()[-2:])
    assert results and messages


def zip_that_claims(path, name, size_bytes, members=1):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr(name, b"")
        archive.filelist[0].file_size = size_bytes
        archive.filelist *= members


def write_files_past_the_limits(folder):
    zip_that_claims(folder / "vast.zip", "a", 2**40)
    zip_that_claims(folder / "crowded.zip", "a", 0, 500_001)
    zip_that_claims(folder / "vast.xlsx", "xl/worksheets/sheet1.xml", 2**30)
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["CQ1048576"] = "label"
    book.save(folder / "stray.xlsx")
    (folder / "wide.csv").write_text("a," * 2_000_000)
    with (folder / "long.csv").open("wb") as file:
        file.truncate(2**26)

    header = nibabel.Nifti1Image(np.zeros((1, 1, 1), np.int16), np.eye(4)).header
    header.set_data_shape((2000, 2000, 2000))
    (folder / "vast.nii.gz").write_bytes(gzip.compress(header.binaryblock + bytes(100)))
    text = phantom.write(phantom.image(phantom.lung_hu), folder / "vast.mha").read_bytes()
    (folder / "vast.mha").write_bytes(text.replace(b"72 56 17", b"9000 9000 9000"))
    Image.new("1", (9000, 9000)).save(folder / "vast.png")

    (one,) = phantom.slices(depths_mm=[0])
    one.Rows = one.Columns = 60_000
    phantom.save([one], folder / "vast slice")
    one.file_meta.TransferSyntaxUID = uid.DeflatedExplicitVRLittleEndian
    path = next(phantom.save([one], folder / "deflated").iterdir())
    meta = (content := path.read_bytes())[: 144 + struct.unpack_from("<L", content, 140)[0]]
    deflater = zlib.compressobj(1, wbits=-15)
    path.write_bytes(
        meta + (deflater.compress(bytes(2**24)) + deflater.flush(zlib.Z_FULL_FLUSH)) * 200
    )
    phantom.save(
        phantom.slices(depths_mm=[0, 0.1, 0.2, 0.3, 900_000], hu=phantom.lung_hu),
        folder / "far apart",
    )


def test_past_a_limit_the_refusal_names_it_and_takes_little(tmp_path):
    (folder := tmp_path / "files").mkdir()
    write_files_past_the_limits(folder)
    for path in folder.iterdir():
        path.rename(path.with_name(path.name.replace(" ", "-")))
    refusals = [line.split(" ", 2) for line in python("-c", _CAPPED, folder).splitlines()]
    assert [name for name, *_ in refusals] == sorted(path.name for path in folder.iterdir())
    for name, processor_s, message in refusals:
        assert any(word in message for word in ("limit", "more than", "there is room")), message
        assert float(processor_s) < 2, name


def test_an_archive_or_an_upload_writes_only_inside_its_own_folder(tmp_path, home):
    names = [
        "../../../out",
        str(tmp_path / "out"),
        "..\\..\\..\\out",
        "C:\\out",
        "a/../../../../out",
    ]
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        (link := zipfile.ZipInfo("link")).external_attr = 0o120777 << 16
        archive.writestr(link, str(tmp_path))
        for name in names:
            archive.writestr(name, "marker")
    incoming = (
        Incoming.from_path(tmp_path / "a.zip"),
        Incoming.from_uploads((name, io.BytesIO(b"marker")) for name in names),
    )
    written = [p for p in tmp_path.rglob("*") if p.is_file() and p.read_bytes() == b"marker"]
    assert len(written) >= len(names) + 3
    assert all(any(path.is_relative_to(own.root) for own in incoming) for path in written)
    assert not any(path.is_symlink() for path in home.rglob("*"))


def test_a_model_file_cannot_run_code(tmp_path):
    class Payload:
        def __reduce__(self):
            return Path.touch, (tmp_path / "ran",)

    (tmp_path / "model.pt").write_bytes(pickle.dumps(Payload()))
    with pytest.raises(InputError, match="no Candor model"):
        import_model(tmp_path / "model.pt", "theirs")
    assert not (tmp_path / "ran").exists()

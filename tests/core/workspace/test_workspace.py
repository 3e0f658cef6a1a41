import json
import shutil
import sqlite3
from contextlib import closing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from safetensors.numpy import save_file

from core.bundle import read_model
from core.errors import InputError
from core.workspace.files import written_atomically
from core.workspace.home import FORMAT_VERSION, Workspace, open_workspace
from core.workspace.schema import Record
from pages.components import routes
from workflows import housekeeping, scans, worklist
from workflows.cohorts import cohort_names, get_cohort
from workflows.demo import add_synthetic_cohort
from workflows.stored_models import get_model


def all_bytes(home):
    return b"".join(path.read_bytes() for path in sorted(home.rglob("*")) if path.is_file())


def test_the_migrations_build_the_schema_in_a_private_folder(home):
    with open_workspace().engine.connect() as connection:
        context = MigrationContext.configure(connection)
        assert compare_metadata(context, Record.metadata) == []
        assert context.get_current_revision() == str(FORMAT_VERSION)
    assert [path.stat().st_mode & 0o077 for path in (home, *home.iterdir())] == [0] * 6


def test_a_newer_workspace_or_model_is_refused_untouched(home, tmp_path):
    open_workspace()
    with closing(sqlite3.connect(home / "candor.sqlite")) as database, database:
        database.execute("UPDATE alembic_version SET version_num = '99'")
    before = all_bytes(home)
    with pytest.raises(InputError, match="format 99"):
        Workspace(home)
    assert all_bytes(home) == before
    save_file({}, tmp_path / "model", {"card": json.dumps({"format_version": 99})})
    with pytest.raises(InputError, match="newer Candor"):
        read_model(tmp_path / "model")


def test_a_copy_of_the_folder_is_the_whole_workspace(home, tmp_path, monkeypatch):
    cohort = get_cohort(add_synthetic_cohort(patients=10, seed=1))
    shutil.move(home, tmp_path / "moved")
    monkeypatch.setenv("CANDOR_HOME", str(tmp_path / "moved"))
    assert get_cohort(cohort.name) == cohort
    assert scans.open_scan(cohort.cases[0].scan_id).volume.hu.min() < -800


def test_a_failed_write_leaves_the_old_file(tmp_path):
    (tmp_path / "file").write_text("old")
    with pytest.raises(OSError, match="full"), written_atomically(tmp_path / "file") as partial:
        partial.write_text("ne")
        raise OSError("The disk is full.")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_a_deleted_patient_leaves_no_trace(home):
    cohort = get_cohort(add_synthetic_cohort(patients=10, seed=1))
    gone = cohort.cases[0]
    pixels = scans.scan_volume(gone.scan_id).hu.tobytes()
    assert gone.patient.encode() in all_bytes(home)
    with pytest.raises(InputError, match="a cohort never changes"):
        housekeeping.remove("scan", gone.scan_id)
    housekeeping.remove("patient", gone.patient)
    assert get_cohort(cohort.name).patient_count == 9
    assert gone.patient.encode() not in all_bytes(home)
    assert pixels not in all_bytes(home)


def test_a_deleted_cohort_takes_only_its_own_scans(home):
    sample, name = scans.add_sample_scan(), add_synthetic_cohort(patients=10, seed=1)
    assert housekeeping.rename("cohort", name, " ../=a  b ") == "../=a b"
    housekeeping.remove("cohort", "../=a b")
    assert (cohort_names(), list(scans.scan_titles())) == ([], [sample])
    assert len(list((home / "scans").iterdir())) == 1


def test_a_sweep_takes_what_a_crash_left_and_spares_an_import_in_hand(home):
    in_hand = open_workspace().stage()
    for name in ("scans/orphan.npy", "staging/dead.lock", "staging/dead/scan.npy"):
        (home / name).parent.mkdir(exist_ok=True)
        (home / name).write_text("pixels")
    open_workspace().sweep()
    assert b"pixels" not in all_bytes(home)
    assert in_hand.folder.exists()


def test_a_deleted_patient_is_forgotten_by_caches_and_download_links():
    scan = scans.open_scan(scans.add_sample_scan())
    named = get_model("lung-nodule")
    assert worklist.pictures_of(worklist.scan_lesions(named))
    token = routes.offer("report", lambda first, count: b"pixels", "report.html").rpartition("/")[2]
    housekeeping.remove("patient", scan.patient)
    caches = scans._measured, worklist._lesion_answer, worklist._lesion_picture
    assert [cache.cache_info().currsize for cache in caches] == [0, 0, 0]
    assert token not in [grant.token for grant in routes._grants.values()]

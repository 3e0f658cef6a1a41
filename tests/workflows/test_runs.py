import time

import numpy as np
import psutil
import pytest

from core import cores
from core.calibration.flags import Limits
from core.errors import InputError
from core.methods import recipe_for
from workflows import cohorts, housekeeping, runs
from workflows.demo import add_synthetic_cohort
from workflows.stored_models import get_model, model_names, set_limits
from workflows.worklist import held_out_cases


def until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def epochs_done(run_id):
    return sum(map(len, runs.run_status(run_id).epochs))


def worker_of(run_id):
    """Among this test's own child processes only."""
    wanted = ["workflows.worker", str(run_id)]
    alive = (child for child in psutil.Process().children() if child.status() != "zombie")
    return next((child for child in alive if child.cmdline()[-2:] == wanted), None)


def test_runs_queue_stop_resume_and_survive_a_kill_with_the_same_result():
    cohort, recipe = (
        add_synthetic_cohort(patients=30, seed=1),
        recipe_for("metamemory", folds=2, epochs=40),
    )
    broken, whole = (runs.start_run(cohort, name, "metamemory", recipe, Limits()) for name in "ab")
    until(lambda: epochs_done(broken) >= 8)
    assert runs.run_status(whole).state == "queued"
    worker_of(broken).kill()
    killed_at = epochs_done(broken)
    until(lambda: epochs_done(broken) > killed_at)  # The run behind it revives it.
    runs.stop_run(broken)
    assert runs.wait_for_run(whole) == "b"
    assert runs.run_status(broken).state == "stopped"
    assert epochs_done(broken) < 80

    assert runs.start_run(cohort, "a", "metamemory", recipe, Limits()) == broken
    first, second = (get_model(name).model for name in (runs.wait_for_run(broken), "b"))
    np.testing.assert_array_equal(first.held_out.logits, second.held_out.logits)
    assert [[r.epoch for r in fold] for fold in runs.run_status(broken).epochs] == [
        list(range(1, 41))
    ] * 2
    rehearsal = runs.rehearsal(broken, 1)
    assert rehearsal.weights.shape == (35, (first.held_out.folds != 1).sum())

    assert b"SYNTHETIC-" not in first.to_bytes()
    assert set_limits("a", Limits(0.3, 0.3)) == "a"
    assert get_model("a").model.card.limits == Limits(0.3, 0.3)
    housekeeping.remove("cohort", cohort)
    assert model_names() == ["a", "b", "lung-nodule"]
    assert held_out_cases(get_model("a"))[0].name == "Case 1"


def test_a_deleted_run_ends_its_process():
    cohort = add_synthetic_cohort(patients=30, seed=1)
    run_id = runs.start_run(cohort, "a", "baseline", recipe_for("baseline", epochs=1000), Limits())
    until(lambda: epochs_done(run_id))
    housekeeping.remove("run", run_id)
    until(lambda: not worker_of(run_id))
    assert (runs.list_runs(), model_names()) == ([], ["lung-nodule"])


def test_impossible_runs_are_refused_before_they_start():
    cohort = add_synthetic_cohort(patients=12, seed=1)
    with pytest.raises(InputError, match="20 patients in each class"):
        runs.start_run(cohort, "a", "baseline", recipe_for("baseline", folds=20), Limits())
    with pytest.raises(InputError, match="ships with Candor"):
        runs.start_run(cohort, "lung-nodule", "baseline", recipe_for("baseline", folds=2), Limits())
    assert runs.list_runs() == []


def test_a_large_cohort_is_mapped_and_deleting_a_patient_ends_its_runs(monkeypatch, tmp_path):
    cohort = cohorts.get_cohort(add_synthetic_cohort(patients=20, seed=1))
    case_ids = [case.id for case in cohort.cases]
    monkeypatch.setattr(cohorts, "MOST_HELD_BYTES", 10_000)
    mapped = cohorts.case_arrays(case_ids, spill_into=tmp_path).views
    assert isinstance(mapped, np.memmap)
    np.testing.assert_array_equal(mapped, cohorts.case_arrays(case_ids).views)

    recipe = recipe_for("baseline", epochs=1000, folds=2)
    run_id = runs.start_run(cohort.name, "a", "baseline", recipe, Limits())
    until(lambda: epochs_done(run_id))
    housekeeping.remove("patient", cohort.cases[0].patient)
    until(lambda: not worker_of(run_id))
    assert "has been deleted" in runs.run_status(run_id).summary
    assert model_names() == ["lung-nodule"]


def test_two_processes_share_a_run_and_outlive_the_helper_with_the_same_result(monkeypatch):
    cohort, recipe = (
        add_synthetic_cohort(patients=100, seed=1),
        recipe_for("metamemory", folds=4, epochs=80),
    )
    alone = get_model(
        runs.wait_for_run(runs.start_run(cohort, "a", "metamemory", recipe, Limits()))
    )
    monkeypatch.setenv("CANDOR_CORES", "2")
    run_id = runs.start_run(cohort, "b", "metamemory", recipe, Limits())
    until(lambda: len(runs.run_status(run_id).in_training) == 2)
    (helper,) = worker_of(run_id).children()
    helper.kill()
    shared = get_model(runs.wait_for_run(run_id))
    np.testing.assert_array_equal(shared.model.held_out.logits, alone.model.held_out.logits)
    assert "2 networks at once" in runs.run_status(run_id).device


@pytest.mark.parametrize(
    ("count", "settings", "share"),
    [
        (1, {}, (1, 1)),
        (2, {}, (2, 1)),
        (16, {}, (4, 3)),
        (16, {"epochs": 6}, (1, 4)),
        (16, {"network": "resnet34"}, (2, 7)),
        (16, {"network": "resnet34", "split": "published"}, (1, 8)),
    ],
)
def test_no_network_takes_every_core(monkeypatch, count, settings, share):
    monkeypatch.setenv("CANDOR_CORES", str(count))
    assert cores.share_of_cores(recipe_for("baseline", **settings), 720) == share

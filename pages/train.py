"""Is it learning, and which cases is it rehearsing?"""

from __future__ import annotations

import streamlit as st

from core.calibration.flags import Limits
from core.recipe import METHODS, recipe_for
from core.reporting.training_figures import learning_curves, rehearsal_heat_map
from core.workspace import jobs
from pages.components.controls import chart, choose, heading, limits_input, manage
from pages.components.text import errors_shown, gallery, lead, mark_synthetic, quiet
from pages.navigation import go_to, page
from workflows import runs
from workflows.cohorts import case_infos, case_pictures, cohort_names, get_cohort
from workflows.runs import RunStatus
from workflows.stored_models import suggest_model_name

_METHODS = {
    "metamemory": "Learns its own confidence, and rehearses the cases it is unsure of.",
    "confidence": "Learns its own confidence, and sees all cases equally often.",
    "baseline": "A plain network, for comparison.",
}


def show() -> None:
    row, state = heading("Train"), st.session_state
    titles = {run_id: f"Run: {name} ({status})" for run_id, name, status in runs.list_runs()}
    if state.get("new_run") or not titles:
        if titles:
            row.button("Back to the runs", on_click=lambda: state.update(new_run=False))
        _new_run()
        return
    with row:
        status = runs.run_status(choose("run", list(titles), titles.__getitem__))
        manage("run", status.id, status.name, "Its model, if it made one, stays.")
        st.button("New run", icon=":material/add:", on_click=lambda: state.update(new_run=True))
    st.fragment(_watch, run_every=1 if status.is_active else None)(status.id, status.state)


def _new_run() -> None:
    if not (names := cohort_names()):
        lead("There is nothing to train on yet. Import a cohort, or generate a synthetic one.")
        st.page_link(page("cohorts"), label="Go to Cohorts")
        return
    lead(
        "Choose a cohort and start. The defaults work, and the run goes on if you close this page."
    )
    left, right = st.columns(2, gap="large")
    with left:
        cohort = get_cohort(choose("cohort", names, label=True))
        quiet(f"{len(cohort.cases):,} cases of {cohort.patient_count:,} patients.")
        mark_synthetic(cohort.meaning.synthetic, "cohort")
    method = right.radio("Method", _METHODS, captions=list(_METHODS.values()))
    name = left.text_input("Name of the model", suggest_model_name(f"{cohort.name} {method}"))
    with st.expander("Expert settings"):
        default, limits = METHODS[method], limits_input(Limits(), "run_limits")
        first, second = st.columns(3), st.columns(3)
        changes: dict[str, object] = {
            "folds": first[0].number_input("Folds", 2, 20, default.folds),
            "epochs": first[1].number_input("Epochs", 1, 1000, default.epochs),
            "seed": first[2].number_input("Seed", 0, 2**31, default.seed),
        }
        if default.confidence_head:
            changes |= {
                "lambda_rule": second[0].selectbox(
                    "Lambda rule",
                    ["budget", "follow-loss"],
                    help="budget: DeVries and Taylor. follow-loss: Katzmann et al.",
                ),
                "hinted_share": second[1].number_input(
                    "Share of cases hinted", 0.05, 1.0, default.hinted_share, 0.05
                ),
                "cooldown_epochs": second[2].number_input(
                    "Cooldown epochs", 0, 999, default.cooldown_epochs
                ),
            }
    if st.button("Start training", type="primary", icon=":material/play_arrow:"):
        with errors_shown():
            run_id = runs.start_run(
                cohort.name, name, method, recipe_for(method, **changes), limits
            )
            st.session_state.update(run=run_id, new_run=False)
            st.rerun()


def _watch(run_id: int, state_when_drawn: str) -> None:
    with errors_shown():
        runs.revive_runs()
        status = runs.run_status(run_id)
        if status.state != state_when_drawn:
            st.rerun()
        _summary(status)
        if status.epochs:
            _curves(status)


def _summary(status: RunStatus) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        lead(status.summary, status.learning)
        if status.is_active:
            st.button("Stop", icon=":material/stop:", on_click=runs.stop_run, args=(status.id,))
        elif status.state != jobs.DONE:
            st.button("Resume", type="primary", on_click=runs.resume_run, args=(status.id,))
        elif status.model and st.button("See its reliability", type="primary"):
            go_to("reliability", model=status.model)
    if status.is_active:
        st.progress(status.share_done)
    with st.container(horizontal=True, vertical_alignment="center"):
        mark_synthetic(status.meaning.synthetic, "cohort")
        quiet(f"{status.method.title()} on {status.cohort}. {status.device}")
        if not status.is_active and len(status.epochs) > 1:
            st.segmented_control(
                "Fold",
                range(len(status.epochs)),
                format_func=lambda n: f"Fold {n + 1}",
                key=f"fold_{status.id}",
                label_visibility="collapsed",
            )


def _curves(status: RunStatus) -> None:
    recipe, chosen = status.recipe, st.session_state.get(f"fold_{status.id}")
    fold = len(status.epochs) - 1 if chosen is None or status.is_active else chosen
    figures = learning_curves(status.epochs, fold, recipe.epochs, recipe.confidence_head)
    for number, column in enumerate(st.columns(len(figures))):
        with column:
            chart(figures[number], f"curve_{number}")
    if not recipe.rehearsal:
        quiet("This method sees every case equally often, so there is no rehearsal to show.")
        return
    # While a new fold cools down, the last one's rehearsal stays on screen.
    for shown in range(fold, max(fold - 2, -1), -1):
        if rehearsal := runs.rehearsal(status.id, shown):
            break
    if not rehearsal:
        quiet(f"Cooldown: rehearsal starts after epoch {recipe.cooldown_epochs + 1}.")
        return
    heat_map, thumbnails = st.columns(2)
    with heat_map:
        st.subheader(f"Sampling weight of each case, fold {shown + 1}", anchor=False)
        chart(rehearsal_heat_map(rehearsal.epochs, rehearsal.weights, recipe.epochs), "heat_map")
    with thumbnails:
        st.subheader("Rehearsed most", anchor=False)
        most = rehearsal.most_rehearsed(8)
        infos, classes = case_infos(most), status.meaning.classes
        gallery(
            (jpeg, classes[infos[case].label])
            for case, jpeg in case_pictures(most).items()
            if case in infos
        )

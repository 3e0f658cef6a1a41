"""When it says 80%, is it right 80% of the time?"""

from __future__ import annotations

from functools import lru_cache
from typing import Any

import streamlit as st

from core.bundle import Model
from core.calibration.flags import Limits
from core.calibration.risk_groups import risk_groups
from core.reporting import reliability_figures, sentences
from core.reporting.forecasts import risk_rows
from pages.components.answer_card import about, split_notice
from pages.components.controls import chart, choose_model, heading, limits_input, manage
from pages.components.text import lead, mark_synthetic, plain, quiet, say
from workflows.stored_models import NamedModel, set_limits


def show() -> None:
    with heading("Reliability"):
        named = choose_model()
        if named.id:
            manage("model", named.name, named.name, "Its cohort stays.")
    model, evaluation = named.model, named.model.evaluation
    lead(sentences.reliability_sentence(evaluation))
    mark_synthetic(model.card.meaning.synthetic, "cases")
    split_notice(model)
    if model.card.task == "growth":
        say("Few single forecasts can be sure, so see how often each risk group's lesions grew.")
        st.dataframe(risk_rows(risk_groups(model.predictions)), hide_index=True, row_height=30)
    diagram, beside = st.columns([3, 2], gap="large")
    with diagram:
        classes = model.card.meaning.classes
        of_class = st.selectbox(
            "Probability of",
            range(-1, len(classes)),
            format_func=lambda index: (
                "Probability of "
                f"{classes[index] if index >= 0 else 'the predicted class (top label)'}"
            ),
            label_visibility="collapsed",
        )
        figures = _figures(model, None if of_class < 0 else of_class)
        chart(figures[0], "diagram")
        quiet(
            "On the dotted line, a stated probability is exactly right. The bands are 95% "
            "intervals, so a band that holds the line shows no fault."
        )
    with beside:
        _headline_figures(model)
        say(sentences.size_sentence(evaluation))
        _flags(named)

    st.header("Temperature", anchor=False)
    say(
        sentences.temperature_sentence(model.card.judge.calibration),
        "Dragging only explores; the model keeps the fitted value.",
    )
    chart(figures[1], "temperature")
    st.header("Telling the classes apart", anchor=False)
    for place, column in enumerate(st.columns(len(figures) - 2, gap="large")):
        with column:
            chart(figures[2 + place], f"apart_{place}")
    st.header("All figures", anchor=False)
    st.dataframe(sentences.metric_rows(evaluation), hide_index=True, height="content")
    quiet(sentences.method_sentence(model))
    about(model)


@lru_cache(maxsize=8)
def _figures(model: Model, of_class: int | None) -> list[Any]:
    return [
        reliability_figures.reliability_diagram(model, of_class),
        reliability_figures.temperature_explorer(model, of_class),
        *([reliability_figures.roc_figure(model)] if model.card.meaning.disease else []),
        reliability_figures.confusion_figure(model),
    ]


def _headline_figures(model: Model) -> None:
    evaluation = model.evaluation
    for pair in (
        {"auc": "AUC", "brier": "Brier score"},
        {"ece": "Mean calibration error (ECE)", "mce": "Worst bin (MCE)"},
    ):
        for column, (name, title) in zip(st.columns(2), pair.items(), strict=True):
            estimate = evaluation.metrics[name]
            note = f"95%: {sentences.interval(name, estimate)}"
            if name in evaluation.noise:
                side = "within" if evaluation.within_noise(name) else "above"
                note = "{} noise, {:.1%} to {:.1%}".format(side, *evaluation.noise[name])
            column.metric(
                title,
                sentences.figure(name, estimate.value),
                note,
                delta_color="off",
                delta_arrow="off",
            )


def _flags(named: NamedModel) -> None:
    def use(limits: Limits) -> None:
        st.session_state["model"] = set_limits(named.name, limits)
        st.rerun()

    model = named.model
    say(sentences.flags_sentence(model.evaluation, model))
    if model.card.bar:
        return
    if not model.passes_usefully:
        if not (supported := model.tightest_useful_limits):
            quiet(
                "No limits up to 30% are supported either. More patients, or a better model, are "
                "needed."
            )
        elif st.button(
            plain(f"Use the tightest supported limits: {sentences.limits_phrase(supported)}"),
            type="primary",
            wrap=True,
        ):
            use(supported)
    with st.expander("Change the limits"):
        limits = limits_input(model.card.limits, f"limits_{named.name}_{model.card.limits}")
        quiet(f"{model.cross_fit.passing_share(limits):.0%} of held-out cases would pass.")
        if st.button("Use these limits", disabled=limits == model.card.limits):
            use(limits)

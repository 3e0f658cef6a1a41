"""A model's answer for one case, and what the model is."""

from __future__ import annotations

from html import escape

import streamlit as st

from core.bundle import Model
from core.calibration.flags import CONFIDENT, REVIEW, UNFAMILIAR
from core.reporting.about import about_model
from core.reporting.answers import Answer, verdict_of
from core.reporting.forecasts import Forecast
from core.reporting.sentences import percent
from pages.components.text import mark_synthetic, plain

FLAG_WORDS = {CONFIDENT: "✓ confident", REVIEW: "▲ review", UNFAMILIAR: "✕ unfamiliar"}
_HEADINGS = {
    CONFIDENT: "✓ Confident",
    REVIEW: "▲ Review: do not rely on this",
    UNFAMILIAR: "✕ Unfamiliar",
}


def answer_card(answer: Answer) -> None:
    chances = sorted(answer.probabilities.items(), key=lambda item: -item[1])
    others = ", ".join(f"{name} {percent(chance)}" for name, chance in chances[1:5])
    details = f"Otherwise {others}. Surer than {answer.surer_than:.0%} of held-out cases."
    _card(answer.flag, verdict_of(answer), [*answer.reasons, details * (answer.flag != UNFAMILIAR)])


def forecast_card(forecast: Forecast, model: Model) -> None:
    days = model.card.meaning.interval_days[1]
    basis = f"As of {forecast.as_of}, for a next scan about {days:.0f} days later, as in training."
    _card(forecast.answer.flag, forecast.headline, [forecast.risk, basis, *forecast.answer.reasons])


def _card(flag: str, verdict: str, details: list[str]) -> None:
    paragraphs = "".join(f"<p>{escape(text)}</p>" for text in details if text)
    st.html(
        f'<div class="answer {flag}"><p class="flag">{_HEADINGS[flag]}</p>'
        f'<p class="verdict">{escape(verdict)}</p>{paragraphs}</div>'
    )


def split_notice(model: Model) -> None:
    """Beside every figure from a published split."""
    if leak := model.card.leak:
        (st.warning if leak.is_serious else st.info)(plain(leak.sentence))


def about(model: Model) -> None:
    mark_synthetic(model.card.meaning.synthetic, "training data")
    titles = {
        "purpose": "For",
        "label": "The label",
        "prevalence": "How common",
        "scope": "Scope",
        "interval": "Interval",
        "caution": "Caution",
    }
    lines = (
        f"<b>{titles[topic]}:</b> {escape(text)}" for topic, text in about_model(model).items()
    )
    st.html(f'<div class="quiet">{"<br>".join(lines)}</div>')

"""The command that applies a model."""

from __future__ import annotations

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from cli.follow_up import DateOrder, SkipBadRows, read_table
from cli.output import Json, SeriesId, progress_bar, show
from cli.scans import Line, line_ends_mm
from core.errors import InputError

if TYPE_CHECKING:
    from core.bundle import Model
    from core.reporting.answers import Answer
    from workflows.forecasts import Outcome

app = typer.Typer()
_Files = tuple[Path | None, Path | None, str | None]
"""A scan, its mask and its series."""


@app.command()
def predict(
    model: str,
    scan: Annotated[
        Path | None,
        typer.Argument(help="A file, a folder or a zip; a picture; or a measurement table."),
    ] = None,
    mask: Annotated[Path | None, typer.Option(help="The lesions to assess.")] = None,
    line: Line = None,
    cohort: Annotated[str | None, typer.Option(help="Every case of a cohort.")] = None,
    series: SeriesId = None,
    batch: Annotated[
        bool, typer.Option("--batch", help="SCAN is a table or a folder of scans and masks.")
    ] = False,
    keep: Annotated[bool, typer.Option("--keep", help="Add a batch to the workspace.")] = False,
    prior: Annotated[Path | None, typer.Option(help="For growth: the baseline scan.")] = None,
    prior_mask: Annotated[Path | None, typer.Option(help="Its lesions.")] = None,
    prior_series: Annotated[str | None, typer.Option(metavar="ID")] = None,
    days: Annotated[
        int | None, typer.Option(help="Between the scans, if they are undated.")
    ] = None,
    date_order: DateOrder = None,
    skip_bad_rows: SkipBadRows = False,
    as_json: Json = False,
) -> None:
    """Answer for each lesion or picture, with a calibrated probability and a flag."""
    from core.reporting.about import about_model
    from core.reporting.sentences import percent
    from workflows.incoming import Incoming
    from workflows.predictions import predict_cohort, predict_files, predict_picture_files
    from workflows.stored_models import get_model

    chosen = get_model(model).model
    if chosen.card.task == "growth" and not cohort:
        files = (prior, prior_mask, prior_series), (scan, mask, series)
        _show_forecasts(
            model, chosen, *_forecasts(chosen, *files, days, date_order, skip_bad_rows), as_json
        )
        return
    if prior:
        raise InputError(f"{model} is not a growth model, so it takes no --prior scan.")
    answered: list[tuple[dict[str, str], Answer]]
    skipped: list[dict[str, str]] = []
    if batch and scan and chosen.card.task == "lesion" and not (cohort or mask or line):
        answered, skipped = _batch(chosen, scan, keep)
    elif cohort and not (scan or mask or line):
        answered = [
            ({"name": case.name, "patient": case.patient, "label": case.label}, case.answer)
            for case in predict_cohort(chosen, cohort)
        ]
    elif chosen.card.task == "image":
        if not scan or cohort or mask or line:
            raise InputError(
                "This model assesses a whole picture. Give a picture or a folder of them, without "
                "--mask or --line, or else --cohort."
            )
        pictures, unread = predict_picture_files(chosen, Incoming.from_path(scan))
        answered = [({"name": name}, answer) for name, answer, _ in pictures]
        skipped = [{"scan": name, "reason": reason} for name, reason in unread.items()]
    elif scan and not cohort and bool(mask) != bool(line):
        found = predict_files(chosen, scan, series, mask or line_ends_mm(line or ""))
        answered = [({"name": name}, answer) for name, answer in found]
    else:
        raise InputError(
            "This model assesses an outlined lesion. Give a SCAN with either --mask or --line, "
            "or else --cohort."
        )
    rows = [
        {
            **{key.title(): value for key, value in case.items()},
            "Flag": answer.flag,
            "Prediction": "none"
            if answer.flag == "unfamiliar"
            else f"{answer.prediction} ({percent(max(answer.probabilities.values()))})",
            "Why": " ".join(answer.reasons),
        }
        for case, answer in answered
    ]
    about, synthetic = about_model(chosen), chosen.card.meaning.synthetic
    cases = [case | asdict(answer) for case, answer in answered]
    result = {
        "model": model,
        "about": about,
        "synthetic": synthetic,
        "cases": cases,
        "skipped": skipped,
    }
    left_out = (f"Left out {one['scan']}: {one['reason']}" for one in skipped)
    show(
        as_json,
        result,
        rows,
        *left_out,
        *(f"{topic.title()}: {text}" for topic, text in about.items()),
    )


def _batch(
    model: Model, path: Path, keep: bool
) -> tuple[list[tuple[dict[str, str], Answer]], list[dict[str, str]]]:
    from workflows.batches import read_batch
    from workflows.incoming import Incoming
    from workflows.predictions import predict_lesions

    answered, skipped = [], []
    with progress_bar() as progress:
        for scan in read_batch(Incoming.from_path(path), progress, keep=keep):
            if not scan.volume:
                skipped.append({"scan": scan.title, "reason": scan.problem})
                continue
            for name, mask in scan.lesions:
                try:
                    (answer,) = predict_lesions(model, scan.volume, [mask])
                    answered.append(
                        ({"scan": scan.title, "patient": scan.patient, "name": name}, answer)
                    )
                except InputError as error:
                    skipped.append({"scan": scan.title, "reason": f"{name}: {error}"})
    return answered, skipped


def _forecasts(
    model: Model,
    prior: _Files,
    current: _Files,
    days: int | None,
    date_order: str | None,
    skip_bad_rows: bool,
) -> tuple[list[tuple[dict[str, str], Outcome]], list[str]]:
    """Also what a table's reading left out."""
    from workflows.forecasts import forecast_files, forecast_tracks

    match prior, current:
        case (Path() as before, Path() as before_mask, earlier), (
            Path() as now,
            Path() as mask,
            later,
        ):
            found = forecast_files(model, (before, before_mask, earlier), (now, mask, later), days)
            return [({"name": name}, outcome) for name, outcome in found], []
        case (None, None, _), (Path() as table, None, _):
            draft = read_table(table, date_order, skip_bad_rows)
            named = (
                {"name": t.name, "patient": t.patient, "reader": t.reader} for t in draft.tracks
            )
            outcomes = forecast_tracks(model, draft.tracks, draft=draft)
            return list(zip(named, outcomes, strict=True)), draft.problems + draft.gaps
    raise InputError(
        "This model forecasts growth. Give a SCAN with --mask, --prior and --prior-mask, or a "
        "measurement table, or else --cohort."
    )


def _show_forecasts(
    name: str,
    model: Model,
    outcomes: list[tuple[dict[str, str], Outcome]],
    left_out: list[str],
    as_json: bool,
) -> None:
    from core.reporting.about import about_model

    cases, skipped, rows = [], [], []
    for lesion, outcome in outcomes:
        named = {key.title(): value for key, value in lesion.items()}
        if isinstance(outcome, str):
            skipped.append(lesion | {"reason": outcome})
            rows.append(named | {"Flag": "", "Forecast": "none", "Why": outcome})
            continue
        details = asdict(outcome)
        cases.append(lesion | details.pop("answer") | details)
        why = " ".join([outcome.risk, *outcome.answer.reasons]).strip()
        rows.append(
            named
            | {
                "Flag": outcome.answer.flag,
                "Forecast": f"{outcome.headline} after {outcome.as_of}"
                if outcome.risk_group
                else "none",
                "Why": why,
            }
        )
    about, meaning = about_model(model), model.card.meaning
    result = {"model": name, "about": about, "synthetic": meaning.synthetic}
    result |= {"interval_days": meaning.interval_days, "cases": cases, "skipped": skipped}
    result["excluded"] = left_out
    show(
        as_json,
        result,
        rows,
        *(f"Left out. {why}" for why in left_out),
        *(f"{topic.title()}: {text}" for topic, text in about.items()),
    )

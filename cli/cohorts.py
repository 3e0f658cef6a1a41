"""Commands on cohorts."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

from cli.output import Json, comma_list, progress_bar, show
from core.errors import InputError

app = typer.Typer(help="Import and look at cohorts.", no_args_is_help=True)
Column = Annotated[str | None, typer.Option(help="Guessed from its name if not given.")]


@app.command()
def add(
    path: Annotated[Path, typer.Argument(help="A table, or a folder or zip that holds one.")],
    name: Annotated[str, typer.Option()],
    task: Annotated[str, typer.Option()] = "lesion",
    order: Annotated[
        str | None, typer.Option(metavar="A,B,C", help="The classes in order.")
    ] = None,
    disease: Annotated[
        str | None, typer.Option(metavar="A,B", help="The classes that mean disease.")
    ] = None,
    purpose: Annotated[str, typer.Option(help="What a model trained on it is for.")] = "",
    label_meaning: Annotated[str, typer.Option(help="How the labels were established.")] = "",
    table: Annotated[str | None, typer.Option(help="Which of several tables or sheets.")] = None,
    patient_column: Column = None,
    label_column: Column = None,
    scan_column: Column = None,
    mask_column: Column = None,
    lesion_column: Column = None,
    series_column: Column = None,
    skip_bad_rows: Annotated[
        bool, typer.Option("--skip-bad-rows", help="Import the rest.")
    ] = False,
    ignore_leading_zeros: Annotated[
        bool, typer.Option("--ignore-leading-zeros", help="Patient 007 is patient 7.")
    ] = False,
    share_outcomes: Annotated[
        bool, typer.Option("--share-outcomes", help="Give a row's label to each of its lesions.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Import labelled lesions as a cohort."""
    from core.cohorts.columns import Columns
    from workflows.cohort_import import draft_from_path, save_cohort

    if task != "lesion":
        raise InputError(f"There is no task {task}. Use lesion.")
    with progress_bar() as progress:
        draft = draft_from_path(
            path,
            name,
            table=table,
            columns=Columns(
                patient_column, label_column, scan_column, mask_column, lesion_column, series_column
            ),
            skip_bad_rows=skip_bad_rows,
            ignore_leading_zeros=ignore_leading_zeros,
            share_outcomes=share_outcomes,
            progress=progress,
        )
    name = save_cohort(
        draft,
        name,
        order=comma_list(order),
        disease=comma_list(disease),
        purpose=purpose,
        label_meaning=label_meaning,
    )
    describe(name, as_json)


@app.command()
def generate(
    patients: Annotated[int, typer.Option(min=10, max=20_000)] = 300,
    seed: Annotated[int | None, typer.Option(min=0)] = None,
    as_json: Json = False,
) -> None:
    """Generate a synthetic nodule cohort to try Candor on."""
    from workflows.demo import add_synthetic_cohort

    with progress_bar() as progress:
        name = add_synthetic_cohort(progress, patients, seed)
    describe(name, as_json)


@app.command("show")
def describe(name: str, as_json: Json = False) -> None:
    """Count a cohort's cases, and say which flag limits so many could support."""
    from core.reporting.sentences import cohort_support_sentence
    from workflows.cohorts import get_cohort

    cohort = get_cohort(name)
    meaning, counts = cohort.meaning, cohort.class_counts
    disease = [meaning.classes[index] for index in meaning.disease]
    support = cohort_support_sentence(len(cohort.cases), sum(counts[name] for name in disease))
    result = {
        "name": cohort.name,
        "cases": len(cohort.cases),
        "patients": cohort.patient_count,
        "classes": counts,
        "disease": disease,
        "synthetic": meaning.synthetic,
        "excluded": cohort.excluded,
        "support": support,
    }
    show(
        as_json,
        result,
        f"{cohort.name}: {len(cohort.cases)} {'synthetic ' * meaning.synthetic}cases of "
        f"{cohort.patient_count} patients.",
        [
            {"Class": c, "Cases": n, "Means disease": "yes" if c in disease else "no"}
            for c, n in counts.items()
        ],
        support,
        *(f"Left out. {problem}" for problem in cohort.excluded),
    )

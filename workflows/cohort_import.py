"""Making a cohort: read its cases into a draft, let the user look, then save it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from itertools import islice
from pathlib import Path, PureWindowsPath

from sqlalchemy import insert

from core.cohorts.cases import PREPROCESSING_VERSION
from core.cohorts.columns import Columns, find_tables, guess_columns
from core.cohorts.meaning import Meaning, choose_classes, merged
from core.errors import InputError
from core.imaging.picture_types import PICTURE_TYPES
from core.imaging.sources import list_files
from core.progress import Progress, silent
from core.workspace.home import open_workspace
from core.workspace.names import unused_name
from core.workspace.schema import Case, Cohort, CohortVersion
from workflows import lesion_import, picture_import
from workflows.drafts import Draft
from workflows.incoming import Incoming

TASKS = ("lesion", "image")
MAX_PROBLEMS_SHOWN = 20
_CASES_AN_INSERT = 500


def guess_task(root: Path) -> str:
    """Pictures, if a table names them or they are most of the files. DICOM may be either."""

    def are_pictures(names: Sequence[str]) -> bool:
        found = sum(PureWindowsPath(name).suffix.lower() in PICTURE_TYPES for name in names)
        return found > len(names) / 2

    for _, table in find_tables(root, may_be_none=True):
        if (columns := guess_columns(table)).scan and columns.label:
            cells = [row[columns.scan] for row in islice(table.rows.values(), 1000)]
            if columns.mask or are_pictures(cells):
                return "image" if are_pictures(cells) else "lesion"
    beside = list_files(root if root.is_dir() else root.parent)
    return "image" if are_pictures([path.name for path in beside]) else "lesion"


def draft_from_path(
    path: Path,
    name: str,
    *,
    task: str | None = None,
    table: str | None = None,
    columns: Columns = Columns(),  # noqa: B008
    from_folders: bool = False,
    skip_bad_rows: bool = False,
    ignore_leading_zeros: bool = False,
    share_outcomes: bool = False,
    progress: Progress = silent,
) -> Draft:
    """Read a table, folder or zip without asking. Bad rows are an error unless skipped."""
    if task not in (None, *TASKS):
        raise InputError(f"There is no task {task}. Use {' or '.join(TASKS)}.")
    with open_workspace().reading() as session:
        unused_name(session, Cohort, name)
    incoming = Incoming.from_path(path)
    task = task or (
        "image" if from_folders else "lesion" if columns.mask else guess_task(incoming.root)
    )
    draft: Draft
    if task == "lesion":
        source = lesion_import.LesionSource(incoming)
        columns = guess_columns(source.table(table)[1], columns)
        rows = source.rows(table, columns, ignore_leading_zeros=ignore_leading_zeros)
        draft = lesion_import.draft_from_rows(
            rows, share_outcomes=share_outcomes, progress=progress
        )
    else:
        pictures = picture_import.PictureSource(incoming)
        if not from_folders and (
            table or columns.label or pictures.has_labels_table or incoming.root.is_file()
        ):
            columns = guess_columns(pictures.table(table)[1], columns)
            named = pictures.rows(table, columns, ignore_leading_zeros=ignore_leading_zeros)
            draft = picture_import.draft_from_pictures(named, progress)
        else:
            draft = picture_import.draft_from_folders(pictures, progress)
    if (problems := draft.problems) and not skip_bad_rows:
        more = [f"... and {len(problems) - MAX_PROBLEMS_SHOWN} more."]
        shown = problems[:MAX_PROBLEMS_SHOWN] + more * (len(problems) > MAX_PROBLEMS_SHOWN)
        counted = (
            f"{len(rows)} rows"
            if task == "lesion"
            else f"{len(problems) + len(draft.labels)} pictures"
        )
        raise InputError(
            f"{len(problems)} of {counted} cannot be used, so nothing was imported. "
            "Correct them, or leave them out with --skip-bad-rows.\n  " + "\n  ".join(shown)
        )
    return draft


def save_cohort(
    draft: Draft,
    name: str,
    *,
    merge: Mapping[str, str] | None = None,
    order: Sequence[str] = (),
    disease: Sequence[str] = (),
    purpose: str = "",
    label_meaning: str = "",
) -> str:
    """List the cohort, whole or not at all, and return its name."""
    if not draft.labels:
        raise InputError("No row gave a case. " + " ".join(draft.problems[:3]))
    labels = merged(draft.labels, merge or {})
    classes, diseased = choose_classes(labels, order, disease, draft.task)
    meaning = Meaning(
        classes, diseased, purpose.strip(), label_meaning.strip(), draft.synthetic, bool(order)
    )
    with open_workspace().writing() as session:
        cohort = Cohort(name=unused_name(session, Cohort, name), task=draft.task)
        version = CohortVersion(
            cohort=cohort,
            number=1,
            meaning=asdict(meaning),
            excluded=draft.problems,
            picture_format=draft.picture_format and asdict(draft.picture_format),
            notes=list(map(asdict, draft.notes)),
        )
        session.add(version)
        session.flush()
        shared = {"version_id": version.id, "preprocessing_version": PREPROCESSING_VERSION}
        records = (
            record | shared | {"label": classes.index(label)}
            for record, label in zip(draft.case_records(session), labels, strict=True)
        )
        while batch := list(islice(records, _CASES_AN_INSERT)):
            session.connection().execute(insert(Case), batch)
    draft.staging.close()
    return cohort.name

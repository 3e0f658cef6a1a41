"""Merging and ordering a stored cohort's classes. That makes a new version; runs keep theirs."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace

from sqlalchemy import case, insert, literal, select

from core.cohorts.meaning import choose_classes, merged
from core.cohorts.picture_format import are_photographs
from core.errors import InputError
from core.workspace.home import open_workspace
from core.workspace.schema import Case, CohortVersion
from workflows.cohorts import meaning_of, newest_version, picture_format_of


def change_classes(
    name: str, merge: Mapping[str, str], order: Sequence[str] = (), disease: Sequence[str] = ()
) -> None:
    """An order or a disease that is not given is kept, as far as the merge allows."""
    with open_workspace().writing() as session:
        old = newest_version(session, name)
        if old.cohort.task == "growth":
            raise InputError("A growth cohort's classes follow from its measurements.")
        was = meaning_of(old)
        names = merged(was.classes, merge)
        disease = disease or list(dict.fromkeys(names[index] for index in was.disease))
        order = order or (list(dict.fromkeys(names)) if was.ordered else ())
        classes, diseased = choose_classes(
            names, order, disease, are_photographs(picture_format_of(old))
        )
        meaning = replace(was, classes=classes, disease=diseased, ordered=bool(order))
        if meaning == was and names == list(was.classes):
            return
        new = CohortVersion(
            cohort=old.cohort,
            number=old.number + 1,
            meaning=asdict(meaning),
            excluded=old.excluded,
            picture_format=old.picture_format,
            notes=old.notes,
        )
        session.add(new)
        session.flush()
        relabelled = case({n: classes.index(own) for n, own in enumerate(names)}, value=Case.label)
        columns = {column.name: column for column in Case.__table__.c if column.name != "id"}
        changed = {**columns, "version_id": literal(new.id), "label": relabelled}
        copies = select(*changed.values()).where(Case.version_id == old.id).order_by(Case.id)
        session.execute(insert(Case).from_select(list(changed), copies))

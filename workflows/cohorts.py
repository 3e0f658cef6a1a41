"""Looking at the cohorts in the workspace."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from pydantic import TypeAdapter
from safetensors.numpy import load
from sqlalchemy import select

from core.cohorts.cases import Cases
from core.cohorts.meaning import Meaning
from core.errors import InputError
from core.workspace.home import open_workspace
from core.workspace.names import by_name
from core.workspace.schema import Case, Cohort, CohortVersion, Lesion, MaskRevision, Patient

_IDS_A_QUERY = 10_000


@dataclass(frozen=True)
class CaseInfo:
    id: int
    name: str
    label: int
    patient_id: int
    patient: str
    scan_id: int | None
    lesion_id: int | None


@dataclass(frozen=True)
class CohortInfo:
    """A cohort's newest version."""

    id: int
    version_id: int
    name: str
    meaning: Meaning
    cases: list[CaseInfo]
    excluded: list[str]

    @property
    def patient_count(self) -> int:
        return len({case.patient_id for case in self.cases})

    @property
    def class_counts(self) -> dict[str, int]:
        counts = Counter(case.label for case in self.cases)
        return {name: counts[index] for index, name in enumerate(self.meaning.classes)}


_CASE_INFO = (
    select(Case.id, Case.name, Case.label, Patient.id, Patient.name, Lesion.scan_id, Lesion.id)
    .join(Patient, Case.patient_id == Patient.id)
    .outerjoin(MaskRevision, Case.mask_id == MaskRevision.id)
    .outerjoin(Lesion, MaskRevision.lesion_id == Lesion.id)
    .order_by(Case.id)
)


def cohort_names() -> list[str]:
    """Newest first."""
    with open_workspace().reading() as session:
        return list(session.scalars(select(Cohort.name).order_by(Cohort.id.desc())))


def get_cohort(name: str) -> CohortInfo:
    with open_workspace().reading() as session:
        cohort = by_name(session, Cohort, name)
        versions = select(CohortVersion).filter_by(cohort_id=cohort.id)
        version = session.scalars(versions.order_by(CohortVersion.number.desc()).limit(1)).one()
        rows = session.execute(_CASE_INFO.where(Case.version_id == version.id))
        cases = [CaseInfo(*row) for row in rows]
    return CohortInfo(
        cohort.id, version.id, cohort.name, meaning_of(version), cases, version.excluded
    )


def meaning_of(version: CohortVersion) -> Meaning:
    return TypeAdapter(Meaning).validate_python(version.meaning)


def case_infos(case_ids: Sequence[int]) -> dict[int, CaseInfo]:
    """Those of the cases that still exist."""
    with open_workspace().reading() as session:
        return {
            row[0]: CaseInfo(*row)
            for ids in _batches(case_ids)
            for row in session.execute(_CASE_INFO.where(Case.id.in_(ids)))
        }


def case_pictures(case_ids: Sequence[int]) -> dict[int, bytes]:
    return _column_of(case_ids, "picture")


def case_arrays(case_ids: Sequence[int]) -> Cases:
    stored = _column_of(case_ids, "arrays")
    if not stored or len(stored) < len(case_ids):
        raise InputError("A patient of this cohort has been deleted. Start again without them.")
    return Cases.join([Cases(**load(stored[case_id])) for case_id in case_ids])


def _column_of(case_ids: Sequence[int], name: str) -> dict[int, bytes]:
    with open_workspace().reading() as session:
        query = select(Case.id, getattr(Case, name))
        return {
            case_id: value
            for ids in _batches(case_ids)
            for case_id, value in session.execute(query.where(Case.id.in_(ids)))
        }


def _batches(ids: Sequence[int]) -> list[Sequence[int]]:
    return [ids[start : start + _IDS_A_QUERY] for start in range(0, len(ids), _IDS_A_QUERY)]

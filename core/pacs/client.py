"""Searching, retrieving and storing. No message or log here names a patient."""

from __future__ import annotations

import logging
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Any

import requests
from dicomweb_client.api import DICOMwebClient
from pydicom import Dataset
from pydicom.datadict import tag_for_keyword
from pydicom.errors import InvalidDicomError
from requests.exceptions import ChunkedEncodingError

from core.errors import InputError
from core.imaging.dicom_headers import iso_date
from core.limits import MAX_FILES, MAX_UNPACKED_BYTES
from core.pacs.address import Pacs
from core.progress import Progress, silent

STUDIES_A_PAGE = 20
TIMEOUTS_S = (5, 120)
"""To connect, and for each answer: a PACS may first have to fetch a study from its archive."""
_STATUSES = {
    400: "did not understand. Check the search, and that the address is its DICOMweb root.",
    401: "did not accept the sign-in. Check the user and the password or token.",
    403: "does not allow this user to do that. Ask its administrator.",
    404: "has nothing there. Check that the address is its DICOMweb root, such as /dicom-web.",
    406: "cannot send those files as DICOM.",
    409: "refused to store the results. Ask its administrator whether it takes SEG and SR.",
}

for _name in ("dicomweb_client", "urllib3"):  # They log addresses, which hold what was searched.
    logging.getLogger(_name).setLevel(logging.CRITICAL)


@dataclass(frozen=True)
class Query:
    """An id or a name may hold * for any letters."""

    patient_id: str = ""
    patient_name: str = ""
    accession: str = ""
    since: date | None = None
    until: date | None = None

    @property
    def filters(self) -> dict[str, str]:
        if self.since and self.until and self.since > self.until:
            raise InputError("The first date is after the last. Swap them.")
        days = "-".join(f"{day:%Y%m%d}" if day else "" for day in (self.since, self.until))
        name = self.patient_name.strip()
        stated = {
            "PatientID": self.patient_id.strip(),
            "PatientName": name and name.rstrip("*") + "*",
            "AccessionNumber": self.accession.strip(),
            "StudyDate": days * (days != "-"),
        }
        return {keyword: value for keyword, value in stated.items() if value}


@dataclass(frozen=True)
class Study:
    uid: str
    patient_id: str
    patient_name: str
    date: str
    description: str
    accession: str


@dataclass(frozen=True)
class RemoteSeries:
    """`files` is 0 if the PACS does not say."""

    uid: str
    modality: str
    description: str
    files: int


def search_studies(pacs: Pacs, query: Query, page: int = 1) -> tuple[list[Study], bool]:
    """A page of studies that have CT, in the PACS's order, and whether more follow.

    It asks for all up to that page: with an offset and a limit, Orthanc loses studies. The offset
    serves only a PACS that caps its answers.
    """
    found: dict[str, Study] = {}
    last = page * STUDIES_A_PAGE
    with _connected(pacs) as client:
        while (known := len(found)) <= last:
            more = client.search_for_studies(
                limit=last + 1 - known,
                offset=known or None,
                fields=["StudyDescription"],
                search_filters=query.filters | {"ModalitiesInStudy": "CT"},
            )
            found |= {study.uid: study for study in map(_study, more)}
            if len(found) == known:
                break
    return list(found.values())[last - STUDIES_A_PAGE : last], len(found) > last


def find_study(pacs: Pacs, study_uid: str) -> Study | None:
    with _connected(pacs) as client:
        found = client.search_for_studies(search_filters={"StudyInstanceUID": study_uid})
        return next((study for study in map(_study, found) if study.uid == study_uid), None)


def series_of(pacs: Pacs, study_uid: str) -> list[RemoteSeries]:
    keywords = (
        "SeriesInstanceUID",
        "Modality",
        "SeriesDescription",
        "NumberOfSeriesRelatedInstances",
    )
    with _connected(pacs) as client:
        found = client.search_for_series(study_uid, fields=keywords[2:])
        rows = ([_text(series, keyword) for keyword in keywords] for series in found)
        return [RemoteSeries(uid, kind, about, int(files or 0)) for uid, kind, about, files in rows]


def retrieve(
    pacs: Pacs,
    study_uid: str,
    wanted: Sequence[RemoteSeries],
    folder: Path,
    progress: Progress = silent,
) -> None:
    """A series that arrives short is refused: a lost last slice would leave no gap to see."""
    total, done, size_bytes = sum(series.files for series in wanted), 0, 0
    with _connected(pacs) as client:
        for number, series in enumerate(wanted, start=1):
            (own := folder / f"Series {number}").mkdir(parents=True)
            arrived = set()
            for file in client.iter_series(study_uid, series.uid, (("application/dicom", "*"),)):
                if (file.get("StudyInstanceUID"), file.get("SeriesInstanceUID")) != (
                    study_uid,
                    series.uid,
                ):
                    raise InputError("The PACS sent a file of another series. Nothing was kept.")
                file.save_as(path := own / f"{(done := done + 1)}.dcm")
                arrived.add(file.get("SOPInstanceUID"))
                size_bytes += path.stat().st_size
                if done > MAX_FILES or size_bytes > MAX_UNPACKED_BYTES:
                    raise InputError("The PACS sent more than Candor takes. Choose fewer series.")
                progress(done / max(total, done), f"File {done} of {max(total, done)}")
            if len(arrived) < max(series.files, 1):
                raise InputError(
                    f"The PACS sent {len(arrived)} of the series' {series.files} files. Nothing "
                    "was kept; try again."
                )


def store(pacs: Pacs, datasets: Sequence[Dataset]) -> None:
    with _connected(pacs) as client:
        if client.store_instances(datasets).get("FailedSOPSequence"):
            raise InputError(f"The PACS at {pacs.host} {_STATUSES[409]}")


class _Session(requests.Session):  # type: ignore[misc]
    def send(self, request: requests.PreparedRequest, **options: Any) -> requests.Response:
        """A wildcard needs no escape, and some servers do not undo one."""
        request.url = str(request.url).replace("%2A", "*")
        return super().send(request, **options)


@contextmanager
def _connected(pacs: Pacs) -> Iterator[DICOMwebClient]:
    """To the named host alone: through no proxy, and following no redirect."""
    the_pacs = f"The PACS at {pacs.host}"
    with _Session() as session:
        session.trust_env, session.max_redirects = False, 0
        session.verify = os.environ.get("REQUESTS_CA_BUNDLE") or True
        if pacs.user:
            session.auth = pacs.user.encode(), pacs.secret.encode()  # type: ignore[assignment]
        elif pacs.secret:
            session.headers["Authorization"] = f"Bearer {pacs.secret}"
        try:
            client = DICOMwebClient(
                pacs.url.rstrip("/"), session, permissive_uid=True, timeout=TIMEOUTS_S
            )
            client.host = pacs.host  # It would send the Host header without the port.
            client.set_http_retry_params(retry=False)
            yield client
        except requests.HTTPError as error:
            status = error.response.status_code if error.response is not None else 0
            problem = _STATUSES.get(status, "failed. Try again later, or ask its administrator.")
            raise InputError(f"{the_pacs} {problem} (HTTP {status})") from None
        except requests.exceptions.SSLError:
            raise InputError(
                f"{the_pacs} has a certificate that is not trusted. Name your hospital's "
                "authority in REQUESTS_CA_BUNDLE."
            ) from None
        except requests.TooManyRedirects:
            raise InputError(f"{the_pacs} redirects elsewhere. Give its own address.") from None
        except (requests.ConnectionError, requests.Timeout, ChunkedEncodingError):
            raise InputError(
                f"{the_pacs} does not answer, or broke off. Check the address and the network."
            ) from None
        except (ValueError, LookupError, TypeError, AttributeError, EOFError, InvalidDicomError):
            raise InputError(
                f"{the_pacs} does not answer in DICOMweb. Check that the address is its DICOMweb "
                "root, such as /dicom-web."
            ) from None


def _study(found: dict[str, Any]) -> Study:
    day = _text(found, "StudyDate")
    return Study(
        uid=_text(found, "StudyInstanceUID"),
        patient_id=_text(found, "PatientID"),
        patient_name=_text(found, "PatientName").replace("^", " ").strip(),
        date=iso_date(day) or day,
        description=_text(found, "StudyDescription"),
        accession=_text(found, "AccessionNumber"),
    )


def _text(found: dict[str, Any], keyword: str) -> str:
    value = (found.get(f"{tag_for_keyword(keyword):08X}", {}).get("Value") or [""])[0]
    return str((value.get("Alphabetic") if isinstance(value, dict) else value) or "").strip()

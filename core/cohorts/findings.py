"""What an audit finds."""

from __future__ import annotations

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Finding:
    """`cases` and `pairs` hold case ids. Its words name no patient and no file."""

    kind: str
    fact: str
    advice: str
    is_serious: bool
    cases: list[int] = field(default_factory=list)
    pairs: list[tuple[int, int]] = field(default_factory=list)

    @property
    def message(self) -> str:
        return f"{self.fact} {self.advice}".strip()


def audit_sentence(findings: list[Finding]) -> str:
    serious = sum(finding.is_serious for finding in findings)
    if serious:
        faults = "a fault that can" if serious == 1 else f"{serious} faults that can"
        return f"The audit found {faults} make a model look better than it is."
    return f"The audit found no {'serious ' * bool(findings)}fault."

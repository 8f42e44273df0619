"""What the user is told about an export."""

from dataclasses import dataclass, field
from pathlib import Path

from ..errors import InputError

TOLERANCE = 1e-5
"""The largest difference allowed between a model and its export, as a share of the outputs' scale."""


class MismatchError(InputError):
    """The written file did not behave as the model does, so it was not kept."""


@dataclass(frozen=True)
class Proof:
    """A comparison of a model with its export, loaded again from the file."""

    runtime: str
    tested_on: str
    difference: float

    def __str__(self) -> str:
        return f"Checked with {self.runtime} on {self.tested_on}. Largest difference: {self.difference:.2g}."


@dataclass
class ExportReport:
    path: Path
    proof: Proof | None = None
    """None for what is written to be read, not run."""
    contents: str = ""
    """What was exported, such as "round 240 of 300, the best"."""
    notes: list[str] = field(default_factory=list)
    usage: str = ""
    """A few lines that load the file."""

    def __str__(self) -> str:
        wrote = f"Wrote {self.path}" + (f": {self.contents}." if self.contents else ".")
        lines = [wrote, *([str(self.proof)] if self.proof else []), *self.notes]
        return "\n".join(lines) + (f"\n\n{self.usage}" if self.usage else "")

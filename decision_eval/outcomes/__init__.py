"""What is predicted. Each kind of outcome brings its own strata, model and way of scoring."""

from typing import Annotated

from pydantic import Field

from .base import Model, Observed, Outcome
from .binary import Binary
from .cutoff import Cutoff

AnyOutcome = Annotated[Binary | Cutoff, Field(discriminator="kind")]
"""Every kind, as a store or a model file holds it."""

__all__ = ["AnyOutcome", "Binary", "Cutoff", "Model", "Observed", "Outcome"]

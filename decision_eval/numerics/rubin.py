"""Pooling estimates over the draws of a multiple imputation."""

from .arrays import Floats


def rubin(estimates: Floats, variances: Floats) -> tuple[Floats, Floats, Floats]:
    """Rubin's rules over the first axis: the estimate, its total variance, and the share due to the gaps."""
    m = len(estimates)
    if m == 1:
        return estimates[0], variances[0], 0.0 / variances[0]
    between = (1 + 1 / m) * estimates.var(axis=0, ddof=1)
    total = variances.mean(axis=0) + between
    return estimates.mean(axis=0), total, between / total


def degrees_of_freedom(draws: int, share: Floats, complete: float) -> Floats:
    """Barnard and Rubin (1999), from the share of variance due to the gaps and the complete data's freedom."""
    observed = (complete + 1) / (complete + 3) * complete * (1 - share)
    return 1 / (share**2 / max(draws - 1, 1) + 1 / observed)


def fraction_of_missing_information(share: Floats, degrees: Floats) -> Floats:
    """The share of variance due to the gaps, adjusted for the finite number of draws (Rubin 1987)."""
    return share + (1 - share) * 2 / (degrees + 3)

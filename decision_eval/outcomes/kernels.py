"""Running sums and products over patients and event times, compiled: NumPy takes them one number at a time.

Import this on first use, as numba takes half a second to load. Patients and events are in the order of RiskSets:
`events` has the events' places among the patients, and `beyond`, for each event, the next that is not tied with it.
"""

from typing import Any

import numpy as np

from ..numerics.compiled import kernel


@kernel
def risk_set_sums(out: Any, values: Any, relative: Any, events: Any, beyond: Any, work: Any) -> None:
    """out[j, e] is the sum of values[j] * relative over event e's risk set. `work` is two rows of zeros."""
    running, tied = work[0], work[1]
    summed = event = 0
    while event < len(events):
        size, start = beyond[event] - event, events[event]
        for patient in range(summed, start):
            for j in range(len(values)):
                running[j] += values[j, patient] * relative[patient]
        for patient in range(start, start + size):
            for j in range(len(values)):
                tied[j] += values[j, patient] * relative[patient]
        for gone in range(size):
            share = 1 - gone / size
            for j in range(len(values)):
                out[j, event + gone] = running[j] + share * tied[j]
        for j in range(len(values)):
            running[j], tied[j] = running[j] + tied[j], 0.0
        summed, event = start + size, event + size


@kernel
def accrue(out: Any, values: Any, events: Any, beyond: Any) -> None:
    """out[i] is the sum of `values` over the events of which patient i was at risk."""
    total, filled, end = 0.0, len(out), len(events)
    while end:
        event = end - 1
        while event and beyond[event - 1] == end:
            event -= 1
        size, start, before, own = end - event, events[event], total, 0.0
        for gone in range(size):
            total += values[event + gone]
            own += values[event + gone] * (1 - gone / size)
        for patient in range(start, filled):
            out[patient] = before + own if patient < start + size else before
        filled, end = start, event
    for patient in range(filled):
        out[patient] = total


@kernel
def aalen_johansen(out: Any, spared: Any, a: Any, b: Any, event: Any, competing: Any) -> None:
    """Adds to `out` the incidence, over `a`, where the steps are a * event and b * competing. `spared` starts at 1."""
    for time in range(len(event)):
        for i in range(len(out)):
            out[i] += spared[i] * event[time]
            spared[i] *= 1 - a[i] * event[time] - b[i] * competing[time]


@kernel
def mark_varying(varies: Any, xt: Any) -> None:
    """The intercept counts as varying. Most other columns are seen to vary within a few rows."""
    varies[0] = True
    for j in range(1, len(xt)):
        varies[j], low, high = False, np.inf, -np.inf
        for value in xt[j]:
            low, high = min(low, value), max(high, value)
            if high - low > 1e-12:
                varies[j] = True
                break


@kernel
def youden_cut(risk: Any, order: Any, cases: Any, controls: Any) -> float:
    """As `Observed.youden`, for the risks' ascending `order`, and each patient's weight as a case and as a control."""
    all_cases = all_controls = cases_below = controls_below = 0.0
    for i in order:
        all_cases, all_controls = all_cases + cases[i], all_controls + controls[i]
    best, cut = -np.inf, risk[order[0]]
    for place in range(len(order) - 1):
        i, above = order[place], order[place + 1]
        cases_below, controls_below = cases_below + cases[i], controls_below + controls[i]
        gain = controls_below * all_cases - cases_below * all_controls
        if risk[above] > risk[i] and gain > best:
            best, cut = gain, (risk[i] + risk[above]) / 2
    return cut


@kernel
def placements(out: Any, risk: Any, order: Any, cases: Any, controls: Any, event: Any) -> None:
    """In each row of risks, the share of controls below each case, and of cases above each control. A tie is a half.

    `order` sorts each row, and `cases` and `controls` are each patient's weight as one.
    """
    rows, n = risk.shape
    all_cases = all_controls = 0.0
    for i in range(n):
        all_cases, all_controls = all_cases + cases[i], all_controls + controls[i]
    for row in range(rows):
        cases_below = controls_below = tied_cases = tied_controls = 0.0
        first_tied = 0
        for place in range(n):
            i = order[row, place]
            tied_cases, tied_controls = tied_cases + cases[i], tied_controls + controls[i]
            if place + 1 < n and risk[row, order[row, place + 1]] == risk[row, i]:
                continue
            of_case = (controls_below + tied_controls / 2) / all_controls
            of_control = 1 - (cases_below + tied_cases / 2) / all_cases
            for tied in range(first_tied, place + 1):
                out[row, order[row, tied]] = of_case if event[order[row, tied]] else of_control
            cases_below, controls_below = cases_below + tied_cases, controls_below + tied_controls
            first_tied, tied_cases, tied_controls = place + 1, 0.0, 0.0

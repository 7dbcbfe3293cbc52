"""Recognises the columns that are no predictors: identifiers, dates and free text."""

import re

import numpy as np

from ...numerics.arrays import Ints
from ..cells import Cells
from ..kinds import is_date

_PERSON = "patient|pat|pt|subject|subj|usubj|participant|person|case|record|study"
_NUMBER = "id|identifier|no|nr|num|number|code"
_PATIENT = re.compile(
    rf"(unique)?({_PERSON})({_NUMBER})|id({_PERSON})|p?id|mrn|nhs(no|number)|patient|subject|participant"
    "|(患者|病人)?(编号|id)|住院号|病历号|病案号"
)
_REGISTER = re.compile(
    rf"(case|record|person|chi|nhs|nhi|ssn|cpr|bsn|urn?|hn|medicalrecord)({_NUMBER})?|"
    "(hospital|hosp|unit|chart|file|folder|reg|registry|registration|insurance|national|medicare)(no|nr|num|number)"
)
_COUNTERS = {"no", "nr", "num", "number", "index", "row", "rownames", "obs", "seq", "code", "key", "序号"}
_PROSE = {"note", "notes", "comment", "comments", "remark", "remarks", "备注", "姓名"}


def words_of(name: str) -> list[str]:
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()) or [""]


def names_patients(cells: Cells) -> bool:
    """Whether a column holds patient IDs, going by its header or by long numbers."""
    distinct, rows = len(cells.raw), cells.counts.sum()
    if cells.coding.record_id:
        return True
    if _declared(cells) or distinct < min(10, int(rows)):
        return False
    words = words_of(re.sub(r"\(.*\)", "", cells.name).replace("#", " no"))
    if _PATIENT.fullmatch("".join(words)):
        return bool(distinct > rows / 100)
    return bool(distinct > max(rows / 20, 2)) and _registered(cells, words)


def _declared(cells: Cells) -> bool:
    return bool(cells.coding.categories) or cells.coding.type == "amount"


def holds_codes(cells: Cells) -> bool:
    """Whether a column has many codes such as P001, which may stand for patients or for sites."""
    if _declared(cells) or cells.is_number.any() or len(cells.raw) < max(30, cells.counts.sum() / 10) or is_date(cells):
        return False
    return cells.text.iloc[0][0].isalpha() and cells.text.str.rstrip("0123456789").nunique() == 1


def _registered(cells: Cells, words: list[str]) -> bool:
    """Whether these are the numbers of a register: long ones under its name, or very long ones of one width."""
    numbers = cells.numbers[cells.is_number]
    if (numbers % 1 != 0).any() or (numbers < 0).any():
        return False
    if _REGISTER.fullmatch("".join(words)):
        counted = words in (["case"], ["record"], ["person"]) and len(numbers) >= 20
        return counted or bool((cells.text.str.count("[0-9]") >= 4).all())
    if not cells.is_number.all() or {"date", "dob", "time", "datetime", "timestamp"} & set(words):
        return False
    # A large measurement is rounded, or varies in width.
    one_width = numbers.min() >= 1e8 and np.ptp(np.floor(np.log10(numbers))) == 0
    return bool(one_width and len(numbers) >= 10 and (numbers % 10 == 0).mean() < 0.5)


def why_unusable(cells: Cells, numeric: bool, patients: Ints | None = None) -> str | None:
    """Why a column that nobody named is left out, if it is. `numeric` says whether it is meant as numbers.

    With `patients`, a number for each row, text is counted by patient: a name is no level for being on two rows.
    """
    distinct, rows, words = len(cells.raw), int(cells.counts.sum()), words_of(cells.name)
    numbers = cells.numbers[cells.is_number]
    whole = bool((numbers == np.rint(numbers)).all())
    if not distinct:
        return "empty"
    if re.fullmatch(r"Unnamed: \d+", cells.name):
        return "no header"
    if cells.coding.left_out or cells.coding.identifier:
        return cells.coding.left_out or "an identifier"
    if _declared(cells):
        return None
    if is_date(cells) or ({"date", "dob", "datetime", "timestamp"} & set(words) and (numbers > 10_000).any()):
        return "a date"
    if names_patients(cells) or holds_codes(cells) or ("id" in (words[0], words[-1]) and whole and distinct > 2):
        return "an identifier"
    if not numeric:
        prose = words[-1] in _PROSE
        rows = rows if patients is None else len(np.unique(patients[cells.codes >= 0]))
        return "free text or an identifier" if prose or (distinct >= 8 and distinct > rows / 2) else None
    if whole and len(numbers) == distinct >= 10:
        if ((numbers // 10_000 >= 1900) & (numbers // 10_000 < 2100) & (numbers % 10_000 <= 1231)).all():
            return "a date"
        if numbers.min() >= 32_874 and numbers.max() < 51_136:
            return "probably a date, as a spreadsheet's number of a day from 1990 to 2039"
        # Measurements would repeat: n draws from a range r are all different with probability exp(-n^2 / 2r) at most.
        span = np.ptp(numbers) + 1
        if distinct == rows and (span == rows or rows**2 / (2 * span) > 15):
            return "a row number or an identifier"
        if words[-1] in _COUNTERS and distinct > 0.95 * rows:
            return "an identifier"
    return None

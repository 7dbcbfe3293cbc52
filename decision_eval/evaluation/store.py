"""One SQLite file holds a study's cohorts and records, as JSON and raw numbers. Reading it runs no code."""

import json
import os
import sqlite3
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import TypeAdapter

from ..cohort.cohort import Cohort
from ..errors import InputError, RunError
from .records import Record, Scenario, Slot

FORMAT = 1
APPLICATION = int.from_bytes(b"DEvl")
_SCHEMA = f"""
BEGIN;
CREATE TABLE meta (name TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE cohorts (name TEXT PRIMARY KEY, info TEXT NOT NULL, arrays BLOB NOT NULL);
CREATE TABLE records (key TEXT PRIMARY KEY, info TEXT NOT NULL, arrays BLOB NOT NULL);
CREATE TABLE plan (key TEXT NOT NULL, cohort TEXT, mechanism TEXT, rate REAL, replicate INTEGER, method TEXT);
PRAGMA application_id = {APPLICATION};
PRAGMA user_version = {FORMAT};
COMMIT;
"""
_COHORT_ARRAYS = ("values", "y", "patients", "side_values")
_COHORT_INFO: dict[str, Any] = {f.name: f.type for f in fields(Cohort) if f.name not in _COHORT_ARRAYS}


class Store:
    def __init__(self, path: Path | None, create: bool = False) -> None:
        """Without a path, the store lives in memory."""
        self.path = path
        if path and path.exists() and not os.access(path, os.R_OK):
            raise InputError(f"{path} holds patient data, so only its owner may read it. Ask them for access.")
        with self._guarded():
            if path and create:
                os.close(os.open(path, os.O_CREAT | os.O_RDWR, 0o600))
            self.db = sqlite3.connect(path or ":memory:", timeout=60, check_same_thread=False)
            application, version = (self._one(f"PRAGMA {name}") for name in ("application_id", "user_version"))
            if create and not self._one("SELECT count(*) FROM sqlite_master"):
                self.db.executescript(_SCHEMA)
            elif application != APPLICATION:
                raise InputError(f"{path} is not a decision-eval store. Choose another folder.")
            elif version > FORMAT:
                raise InputError(
                    f"{path} has format {version}, and this decision-eval reads up to {FORMAT}. Upgrade decision-eval."
                )
            self.db.execute("PRAGMA secure_delete = ON")

    def __del__(self) -> None:
        if hasattr(self, "db"):
            self.db.close()

    def begin(self, meta: Mapping[str, Any], cohorts: Mapping[str, Cohort], plan: Mapping[Slot, str]) -> None:
        """Make this the store's study. Records of earlier studies stay, under keys that this one does not use."""
        rows = [(key, s.cohort, *(s.scenario or (None, None)), s.replicate, s.method) for s, key in plan.items()]
        with self._guarded(), self.db:
            for table in ("meta", "cohorts", "plan"):
                self.db.execute(f"DELETE FROM {table}")
            self.db.executemany("INSERT INTO meta VALUES (?, ?)", [(k, json.dumps(v)) for k, v in meta.items()])
            self.db.executemany("INSERT INTO cohorts VALUES (?, ?, ?)", [(k, *pack(c)) for k, c in cohorts.items()])
            self.db.executemany("INSERT INTO plan VALUES (?, ?, ?, ?, ?, ?)", rows)

    def add(self, records: Mapping[str, Record]) -> None:
        """One task's records, all or none."""
        rows = [(key, *_packed(vars(record), record.arrays)) for key, record in records.items()]
        with self._guarded(), self.db:
            self.db.executemany("INSERT OR REPLACE INTO records VALUES (?, ?, ?)", rows)

    def set(self, name: str, value: Any) -> None:
        with self._guarded(), self.db:
            self.db.execute("INSERT OR REPLACE INTO meta VALUES (?, ?)", (name, json.dumps(value)))

    def meta(self) -> dict[str, Any]:
        return {name: json.loads(value) for name, value in self._all("SELECT name, value FROM meta")}

    def keys(self) -> frozenset[str]:
        return frozenset(key for (key,) in self._all("SELECT key FROM records"))

    def plan(self) -> dict[Slot, str]:
        return {
            Slot(cohort, Scenario(mechanism, rate) if mechanism else None, replicate, method): key
            for key, cohort, mechanism, rate, replicate, method in self._all("SELECT * FROM plan")
        }

    def record(self, key: str) -> Record:
        [row] = self._all("SELECT info, arrays FROM records WHERE key = ?", key)
        info, arrays = _unpacked(*row)
        return Record(arrays, **info)

    def cohorts(self) -> dict[str, Cohort]:
        cohorts = {}
        for name, *row in self._all("SELECT * FROM cohorts ORDER BY rowid"):
            info, arrays = _unpacked(*row)
            if outcome := info["outcome"]:
                outcome.setdefault("kind", "binary" if outcome.get("cutoff") is None else "cutoff")
            typed: dict[str, Any] = {
                key: TypeAdapter(kind).validate_python(info[key]) for key, kind in _COHORT_INFO.items()
            }
            typed.update(arrays)
            cohorts[name] = Cohort(**typed)
        return cohorts

    def _all(self, query: str, *values: object) -> list[Any]:
        with self._guarded():
            return self.db.execute(query, values).fetchall()

    def _one(self, query: str) -> Any:
        return self._all(query)[0][0]

    @contextmanager
    def _guarded(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.OperationalError, OSError) as error:
            raise RunError(
                f"Cannot use {self.path}: {error}. If the disk is full, make room; the same command then resumes."
            ) from None
        except sqlite3.DatabaseError as error:
            raise InputError(f"{self.path} is damaged or not a store ({error}). Choose another folder.") from None


def pack(cohort: Cohort) -> tuple[str, bytes]:
    arrays = {name: getattr(cohort, name) for name in _COHORT_ARRAYS if getattr(cohort, name) is not None}
    info = {key: TypeAdapter(kind).dump_python(getattr(cohort, key)) for key, kind in _COHORT_INFO.items()}
    return _packed(info, arrays)


def _packed(info: Mapping[str, Any], arrays: Mapping[str, np.ndarray]) -> tuple[str, bytes]:
    layout = {name: [array.dtype.str, array.shape] for name, array in arrays.items()}
    text = json.dumps({**info, "arrays": layout}, default=lambda number: number.item())
    return text, b"".join(array.tobytes() for array in arrays.values())


def _unpacked(text: str, blob: bytes) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    info, arrays, offset = json.loads(text), {}, 0
    layout: Iterable[tuple[str, Any]] = info.pop("arrays").items()
    for name, (dtype, shape) in layout:
        arrays[name] = np.ndarray(shape, np.dtype(_numeric(dtype)), blob, offset).copy()
        offset += arrays[name].nbytes
    return info, arrays


def _numeric(dtype: str) -> str:
    if np.dtype(dtype).kind not in "biuf":
        raise InputError(f"The store holds an array of type {dtype!r}, so it is damaged. Run the study again.")
    return dtype

import bz2
import gzip
import io
import lzma
import zipfile

import pyarrow as pa
import pyreadstat
import pytest

from decision_eval.files import archives
from tests.cohort.tables import assert_same, cohort_of, patients, refusal

CSV = patients().to_csv(index=False, sep=";", decimal=",").encode()


def zipped(members):
    with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return packed.getvalue()


PACKED = {
    "ward.csv.gz": gzip.compress(CSV),
    "WARD.CSV.BZ2": bz2.compress(CSV),
    "ward.xz": lzma.compress(CSV),
    "ward.csv.zst": pa.compress(CSV, "zstd", asbytes=True),
    "ward.zip": zipped({"export/": "", "export/ward.csv": CSV, "__MACOSX/export/._ward.csv": "\0", "crf.pdf": "%PDF"}),
    "twice.zip": zipped({"ward.csv.gz": gzip.compress(CSV)}),
}


@pytest.mark.parametrize("name", PACKED)
def test_a_compressed_file_gives_the_same_cohort(saved, name):
    cohort = cohort_of(saved(PACKED[name], name), outcome="dead")
    assert_same(cohort, cohort_of(patients(), outcome="dead"))
    assert cohort.reading.source == name


def test_sheet_chooses_among_an_archives_files_or_within_its_only_one(saved, tmp_path):
    patients(20).to_excel(tmp_path / "a.xlsx", sheet_name="main", index=False)
    pyreadstat.write_sav(patients(30), str(tmp_path / "b.sav"))
    patients(40).to_parquet(tmp_path / "c.parquet")
    members = {name: (tmp_path / name).read_bytes() for name in ("a.xlsx", "b.sav", "c.parquet")}
    several = saved(zipped(members), "all.zip")
    assert "'a.xlsx', 'b.sav', 'c.parquet'. Name one with --sheet" in refusal(several)
    assert [len(cohort_of(several, sheet=name)) for name in members] == [20, 30, 40]
    assert len(cohort_of(saved(zipped({"a.xlsx": members["a.xlsx"]}), "one.zip"), sheet="main")) == 20


@pytest.mark.parametrize("name", PACKED)
def test_a_file_cut_short_is_refused_and_not_read_in_part(saved, name):
    assert f"Cannot read {name}" in refusal(saved(PACKED[name][:-30], name))


@pytest.mark.parametrize("name", ["ward.csv.gz", "ward.zip"])
def test_a_file_that_unpacks_beyond_the_limit_is_refused(saved, monkeypatch, name):
    monkeypatch.setattr(archives, "MAX_UNPACKED_BYTES", 1000)
    assert "limit of 1,000 bytes" in refusal(saved(PACKED[name], name))


def test_another_kind_of_archive_is_named(saved):
    assert "Unpack it" in refusal(saved(gzip.compress(CSV), "ward.tar.gz"))

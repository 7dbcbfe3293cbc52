import re
from base64 import b64decode
from html import unescape

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import decision_eval as de


def plain(html):
    html = re.sub(r"<style.*?</style>|<script>.*?</script>", "", html, flags=re.S)
    return " ".join(unescape(re.sub(r"<[^>]+>", "", re.sub(r"<small>", " ", html))).split())


class Page:
    """A report, as its reader sees it."""

    def __init__(self, results, path):
        self.results, self.html = results, results.report(path).read_text(encoding="utf-8")
        self.path = path
        self.text, self.first_screen = plain(self.html), plain(self.html.split("<nav>")[0])
        self.drawings = "".join(b64decode(svg).decode() for svg in re.findall(r'base64,([^"]+)', self.html))
        self.paragraph = plain(self.html.split('<h2 id="paragraph">')[1])

    def table(self, caption):
        """The first table with this caption: each row's cells by its name."""
        after = re.split(rf'(?:"caption">|<summary>){re.escape(caption)}<', self.html)[1]
        rows = re.findall(r"<tr.*?</tr>", after.split("</table>")[0], flags=re.S)
        cells = [[plain(cell) for cell in re.findall(r"<t[hd][ >].*?</t[hd]>", row, flags=re.S)] for row in rows]
        return {row[0]: row[1:] for row in cells}


@pytest.fixture(scope="session")
def read(tmp_path_factory):
    """Drawing takes most of a report's time, so a test asks for the figures if it looks at them."""

    def page(results, figures=False):
        with pytest.MonkeyPatch.context() as patch:
            if not figures:
                patch.setattr("decision_eval.report.page.draw_all", lambda *_: [])
            return Page(results, tmp_path_factory.mktemp("report") / "report.html")

    return page


@pytest.fixture(scope="session")
def study():
    """A small comparison; the settings override the defaults."""
    defaults = {"methods": ["mode", "lr"], "mechanisms": ["mcar"], "rates": [0.3], "replicates": 2, "folds": 2}
    return lambda data=None, **settings: de.compare(data, jobs=1, **defaults | settings)


@pytest.fixture(scope="session")
def patients():
    rng, n = np.random.default_rng(2), 400
    age, before = rng.normal(70, 10, n).round(), rng.binomial(20, rng.beta(2, 3, n))
    score = np.clip(before + rng.normal(0, 4, n), 0, 20).round()
    dead = (rng.random(n) < expit(-3 + 0.2 * score + 0.04 * (age - 70))).astype(int)
    return pd.DataFrame({"age": age, "sex": rng.choice(["f", "m"], n), "before": before, "score": score, "dead": dead})

"""A report's Word rendering: sentences from a template, then the tables and figures that they cite."""

import io
import re
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import docx
from docx.document import Document
from docx.enum.style import WD_STYLE_TYPE
from docx.enum.text import WD_COLOR_INDEX
from docx.oxml import parse_xml
from docx.shared import Emu, Mm, Pt, RGBColor
from jinja2 import Template
from lxml import html
from markupsafe import Markup

from ..files.atomic import replacing
from .destination import UNEDITED
from .drawings import Drawing
from .table import PageTable

FONT = "Times New Roman"
CODE_FONT = "Courier New"
TEXT_WIDTH = Mm(160)
MOST_COLUMNS = 6
"""A wider table is continued below, so that it fits an upright page."""
_STYLES = {
    # The element of the template: its style in Word, size in points, whether bold, and points of space above and below.
    "p": ("Normal", 11, False, 0, 8),
    "li": ("List Bullet", 11, False, 0, 4),
    "h1": ("Paper Title", 16, True, 0, 12),
    "h2": ("Heading 1", 13, True, 14, 6),
    "h3": ("Heading 2", 11, True, 10, 4),
    "caption": ("Caption", 10, False, 14, 4),
    "legend": ("Legend", 9, False, 4, 10),
    "cell": ("Cell", 9, False, 1, 1),
}
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


class Exhibits:
    """The tables and figures of a manuscript, numbered as its text first cites them. Templates know it as `cite`."""

    def __init__(self, drawings: Mapping[str, Drawing]) -> None:
        self._drawings = drawings
        self.tables: list[tuple[str, PageTable, str]] = []
        self.figures: list[tuple[str, bytes, str]] = []

    def table(self, table: PageTable, caption: str, legend: str = "") -> str:
        """Add one of the page's tables, and give its name, such as "Table 2". An empty table has no name."""
        if not table:
            return ""
        name = f"Table {len(self.tables) + 1}"
        self.tables.append((Markup("<b>{}.</b> {}").format(name, caption), table, legend))
        return name

    def figure(self, drawing: str, caption: str, legend: str = "") -> str:
        """Add one of the page's figures, and give its name. One that was not drawn has no name."""
        png = self._drawings[drawing].png if drawing in self._drawings else None
        if not png:
            return ""
        name = f"Figure {len(self.figures) + 1}"
        self.figures.append((Markup("<b>{}.</b> {}").format(name, caption), png, legend))
        return name


def write_manuscript(
    path: Path, template: Template, context: Mapping[str, Any], drawings: Mapping[str, Drawing]
) -> None:
    """The template gives h1, h2, h3, p and li elements, which may hold b, i, mark and code."""
    exhibits, document = Exhibits(drawings), _blank_document()
    text = template.render(context, cite=exhibits)
    for block in _parsed(text).iter("h1", "h2", "h3", "p", "li"):
        _add_paragraph(document, block, block.tag)
    document.core_properties.title = document.paragraphs[0].text[:255]
    if exhibits.tables:
        _add_text(document, "Tables", "h2").paragraph_format.page_break_before = True
    for caption, table, legend in exhibits.tables:
        _add_table(document, template.environment.get_template("manuscript/table.xml"), caption, table, legend)
    if exhibits.figures:
        _add_text(document, "Figures", "h2").paragraph_format.page_break_before = True
    for caption, png, legend in exhibits.figures:
        _add_figure(document, caption, png, legend)
    _save(document, path)


def _blank_document() -> Document:
    document = docx.Document()
    document.core_properties.author = document.core_properties.comments = ""
    page = document.sections[0]
    page.page_width, page.page_height = Mm(210), Mm(297)
    page.left_margin = page.right_margin = page.top_margin = page.bottom_margin = Mm(25)
    # The template's hundred designs of tables are most of the file, and each paragraph's style is sought among them.
    for design in document.styles.element.xpath("w:style[@w:type='table' and w:tblStylePr]"):
        design.getparent().remove(design)
    for element, (name, size, bold, above, below) in _STYLES.items():
        styles = document.styles
        style = styles[name] if name in styles else styles.add_style(name, WD_STYLE_TYPE.PARAGRAPH)
        style.element.get_or_add_rPr().clear()  # the template's theme fonts would overrule ours
        style.font.name, style.font.size, style.font.bold = FONT, Pt(size), bold
        style.font.color.rgb = RGBColor(0, 0, 0)
        layout = style.paragraph_format
        layout.space_before, layout.space_after = Pt(above), Pt(below)
        layout.line_spacing = 1.3 if element in ("p", "li") else 1.0
        layout.keep_with_next = element in ("h1", "h2", "h3", "caption")
    number = f'<w:fldSimple xmlns:w="{document.element.nsmap["w"]}" w:instr="PAGE"/>'
    page.footer.paragraphs[0]._p.append(parse_xml(number))
    return document


def _parsed(markup: str) -> Any:
    """With single spaces, and none before a stop that a template's line break left behind."""
    markup = " ".join(_NOT_XML.sub(" ", markup).split())
    markup = re.sub(r' ?<span class="tripod">.*?</span>', "", markup)
    return html.fragment_fromstring(re.sub(r" +([.,;])(?=[ <]|$)", r"\1", markup), create_parent="div")


def _add_text(document: Document, text: str, element: str) -> Any:
    return _add_paragraph(document, _parsed(Markup.escape(text)), element)


def _add_paragraph(document: Document, block: Any, element: str) -> Any:
    """Nothing is added for a block without text."""
    if not block.text_content().strip():
        return None
    paragraph = document.add_paragraph((block.text or "").lstrip(), _STYLES[element][0])
    _add_children(paragraph, block, set())
    return paragraph


def _add_children(paragraph: Any, parent: Any, tags: set[str]) -> None:
    """`tags` are those of the inline elements that enclose the children."""
    for child in parent:
        _add_run(paragraph, child.text, tags | {child.tag})
        _add_children(paragraph, child, tags | {child.tag})
        _add_run(paragraph, child.tail, tags)


def _add_run(paragraph: Any, text: str | None, tags: set[str]) -> None:
    if not text:
        return
    run = paragraph.add_run(text)
    run.bold, run.italic = "b" in tags or None, "i" in tags or None
    if "mark" in tags:
        run.font.highlight_color = WD_COLOR_INDEX.YELLOW
    if "code" in tags:
        run.font.name = CODE_FONT


def _add_table(document: Document, layout: Template, caption: str, table: PageTable, legend: str) -> None:
    for place, part in enumerate(table.parts(MOST_COLUMNS)):
        heading = _add_text(document, Markup("{}, continued").format(caption) if place else caption, "caption")
        widths = [int(TEXT_WIDTH.twips * share) for share in part.shares_of_width(table.corner)]
        xml = layout.render(table=table, part=part, widths=widths)
        heading._p.addnext(parse_xml(_NOT_XML.sub(" ", xml)))
    _add_text(document, legend, "legend")


def _add_figure(document: Document, caption: str, png: bytes, legend: str) -> None:
    _add_text(document, caption, "caption")
    holder = document.add_paragraph(style=_STYLES["cell"][0])
    holder.paragraph_format.keep_with_next = bool(legend)
    picture = holder.add_run().add_picture(io.BytesIO(png))
    scale = min(1, TEXT_WIDTH / picture.width, Mm(205) / picture.height)
    picture.width, picture.height = Emu(int(picture.width * scale)), Emu(int(picture.height * scale))
    picture._inline.docPr.set("descr", _parsed(caption).text_content())
    _add_text(document, legend, "legend")


def _save(document: Document, path: Path) -> None:
    """Without dates, so that the same study gives the same bytes, and with the mark of an unedited manuscript."""
    buffer = io.BytesIO()
    document.save(buffer)
    with replacing(path) as scratch, zipfile.ZipFile(buffer) as saved, zipfile.ZipFile(scratch, "w") as archive:
        archive.comment = UNEDITED
        for name in saved.namelist():
            packing = zipfile.ZIP_STORED if name.endswith(".png") else zipfile.ZIP_DEFLATED
            archive.writestr(zipfile.ZipInfo(name), saved.read(name), packing, compresslevel=1)

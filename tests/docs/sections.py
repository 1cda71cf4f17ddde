"""The generated parts of the docs. Each lies between `<!-- NAME -->` and `<!-- /NAME -->`."""

from pathlib import Path

ROOT = Path(__file__).parents[2]
DOCS = ROOT / "docs"


def table(headings, rows):
    header, *body = (" | ".join(str(cell).replace("|", "\\|") for cell in row) for row in (headings, *rows))
    return f"| {header} |\n{'|---' * len(headings)}|\n" + "".join(f"| {row} |\n" for row in body)


def with_section(page, name, text):
    before, start, rest = page.read_text().partition(f"<!-- {name} -->\n")
    _, end, after = rest.partition(f"<!-- /{name} -->\n")
    assert end, f"{page.name} has no section {name}"
    return f"{before}{start}\n{text}\n{end}{after}"


def write_section(page, name, text):
    page.write_text(with_section(page, name, text))

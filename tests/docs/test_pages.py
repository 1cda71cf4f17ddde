import re

import pytest

from tests.docs.generate import SECTIONS
from tests.docs.sections import DOCS, ROOT, with_section

PAGES = [ROOT / "README.md", *DOCS.rglob("*.md"), *(ROOT / "runbooks").glob("*.md")]


@pytest.mark.parametrize("name", SECTIONS)
def test_a_reference_page_is_what_make_docs_writes(name):
    page, generate = DOCS / name, SECTIONS[name]
    assert page.read_text() == with_section(page, generate.__name__, generate())


def anchors(page):
    headings = re.findall(r"^#+ (.+)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_link_leads_somewhere_and_every_page_is_linked():
    reached = {ROOT / "README.md"}
    for page in PAGES:
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", page.read_text()):
            target = (page.parent / path).resolve() if path else page
            assert target.exists(), f"{page.name}: {path}"
            assert not anchor or anchor in anchors(target), f"{page.name}: {path}#{anchor}"
            reached.add(target)
    assert not set(PAGES) - reached

"""Every relative link in the manual leads to a file, and every anchor to a heading."""

import re
from collections import Counter
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest

SOURCE = Path(__file__).resolve().parents[2]
PAGES = [SOURCE / "README.md", SOURCE / "CHANGELOG.md", *sorted(SOURCE.glob("docs/**/*.md"))]


def prose(page):
    return re.sub(r"^ *```.*?^ *```", "", page.read_text(), flags=re.MULTILINE | re.DOTALL)


def anchors(page):
    """As GitHub makes them from the headings, with a number after each repeat."""
    seen = Counter()
    for heading in re.findall(r"^#+ +(.*)", prose(page), flags=re.MULTILINE):
        anchor = re.sub(r"[^\w -]", "", heading.strip().lower()).replace(" ", "-")
        yield f"{anchor}-{seen[anchor]}" if seen[anchor] else anchor
        seen[anchor] += 1


def broken_links(page):
    without_code = re.sub(r"`[^`]*`", "", prose(page))
    for link in re.findall(r"(?<!\\)\]\(([^)\s]+)", without_code):
        parts = urlsplit(link)
        if parts.scheme:
            continue
        target = page.parent / unquote(parts.path) if parts.path else page
        names_heading = parts.fragment and target.suffix == ".md"
        if not target.exists() or (names_heading and parts.fragment not in anchors(target)):
            yield link


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_resolve(page):
    assert list(broken_links(page)) == []


def test_a_missing_file_or_heading_is_found(tmp_path):
    page = tmp_path / "page.md"
    page.write_text(
        "# An op's `--bound`\n"
        "[a](#an-ops---bound) [b](page.md) [c](https://example.com/x) `f[0](x)`\n"
        "[d](gone.md) [`e`](page.md#gone) [f](#comment)\n"
        "```sh\n# comment\n```\n"
    )
    assert list(broken_links(page)) == ["gone.md", "page.md#gone", "#comment"]

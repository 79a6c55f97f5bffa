import pytest

from manual import PAGES, ROOT, Page


def broken_links(page):
    def resolves(link):
        name, _, anchor = link.partition("#")
        target = page.path.parent / name if name else page.path
        return target.exists() and (not anchor or anchor in Page(target).anchors())

    return [link for link in page.links() if not resolves(link)]


@pytest.mark.parametrize("page", PAGES, ids=str)
def test_links_and_anchors_resolve(page):
    assert broken_links(page) == []


def test_a_broken_link_is_found(tmp_path):
    (tmp_path / "a.md").write_text(
        "# The `a` page's top\n\n```sh\n# comment\n```\n\n"
        "[Good](a.md#the-a-pages-top), `[code](c.md)`, [no page](b.md), "
        "[no heading](#comment), ![none](a.svg)\n"
    )
    assert broken_links(Page(tmp_path / "a.md")) == ["b.md", "#comment", "a.svg"]


def test_the_readmes_table_names_every_page():
    readme, *pages = PAGES
    rows = [line for line in readme.prose.splitlines() if line.startswith("| [")]
    named = [row.partition("](")[2].partition(")")[0] for row in rows]
    assert sorted(named) == sorted(page.path.relative_to(ROOT).as_posix() for page in pages)

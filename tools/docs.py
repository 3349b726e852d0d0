"Check the pages and links, and build the site in `_docs/`."

import json
import re
import shutil
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from tools import notebooks
from tools.pages import get_page_name

# The pages at the top of the sidebar, by name.
FRONT_PAGES = ["index", "init", "speed"]
# The sections that follow the book, by directory. Packages are in their import order.
MANUAL_DIRECTORIES = {"tutorials": "Tutorials", "guides": "Guides"}
PACKAGES = [
    *("core", "workers", "io", "data", "engine", "loader", "sources"),
    *("vision", "text", "tabular", "catalog", "inference", "checks", "cli"),
]
FIRST_APPENDIX_NUMBER = "90"  # Top-level notebooks from this number on are not part of the book.
LINK = re.compile(r"\]\(([^)#:\s]+\.ipynb)")


def list_package_pages(directory: Path, site_root: Path) -> list[Any]:
    "Return a section for each subdirectory of `directory`, followed by its own notebooks."
    subdirectories = {path.parent for path in directory.glob("[!._]*/*.ipynb")}
    sections = [
        {"section": path.name, "contents": list_package_pages(path, site_root)}
        for path in sorted(subdirectories)
    ]
    paths = sorted(directory.glob("*.ipynb"))
    return [*sections, *(path.relative_to(site_root).as_posix() for path in paths)]


def make_sidebar(root: Path) -> list[Any]:
    "Return the sidebar's entries: the front pages, the book, the manual and the packages."
    site_root = root / "nbs"
    paths = sorted([*site_root.glob("*.ipynb"), *site_root.glob("*.md")])
    pages = {get_page_name(path): path.name for path in paths}
    front = [pages.pop(name) for name in FRONT_PAGES if name in pages]
    book = [page for page in pages.values() if page < FIRST_APPENDIX_NUMBER]

    def make_sections(titles: dict[str, str]) -> list[Any]:
        return [
            {"section": title, "contents": contents}
            for name, title in titles.items()
            if (contents := list_package_pages(site_root / name, site_root))
        ]

    packages = make_sections({name: f"blocks.{name}" for name in PACKAGES})
    packages += [page for page in pages.values() if page not in book]
    return [
        *front,
        {"section": "The book", "contents": book},
        *make_sections(MANUAL_DIRECTORIES),
        {"section": "Packages", "contents": packages},
    ]


def find_broken_pages(root: Path) -> Iterator[str]:
    "Yield an error for each link to a missing notebook and each page name collision."
    pages = defaultdict(list)
    for path in notebooks.find(root):
        pages[path.parent, get_page_name(path)].append(path.name)
        for cell in notebooks.read(path)["cells"]:
            text = "".join(cell["source"]) if cell["cell_type"] == "markdown" else ""
            for target in LINK.findall(text):
                if not (path.parent / target).exists():
                    yield f"{path.name} links to {target}, which does not exist."
    for (_, page), names in pages.items():
        if len(names) > 1:
            yield f"{' and '.join(names)} would both become {page}.html. Rename one."


def build_site(root: Path) -> None:
    "Render the notebooks, with the outputs that are stored in them."
    from nbdev.quarto import nbdev_docs

    names = {get_page_name(path) for path in (root / "nbs").iterdir()}
    if missing := [name for name in [*FRONT_PAGES, *PACKAGES] if name not in names]:
        sys.exit(f"tools/docs.py lists pages that do not exist: {', '.join(missing)}.")
    # nbdev keeps a page until its own notebook changes, but its links depend on all the others.
    shutil.rmtree(root / "_proc", ignore_errors=True)
    # JSON is also YAML.
    contents = json.dumps({"website": {"sidebar": {"contents": make_sidebar(root)}}}, indent=1)
    (root / "nbs" / "sidebar.yml").write_text(contents, encoding="utf-8")
    nbdev_docs.__wrapped__()


if __name__ == "__main__":
    if errors := list(find_broken_pages(Path.cwd())):
        sys.exit("\n".join(errors))
    build_site(Path.cwd())

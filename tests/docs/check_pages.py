"""Usage: check_pages.py ROOT PAGE...

Checks that the pages' relative links and anchors resolve, that the sources that they name exist,
and that no example escapes the tests under a fence that none of them reads.
"""

import re
import sys
from pathlib import Path
from urllib.parse import unquote

from markdown_page import Page

RUN = {"cpp", "cpp kokkos", "cpp mpi", "cpp onnx", "cpp sycl", "cpp thrust", "python"}
NOT_RUN = {"cmake", "haskell", "sh", "text"}
# These are read on one page only.
FOLLOWED = {"cpp followed", "text ir", "text plan", "llvm", "asm x86", "asm ptx"}


def anchors(page):
    """As GitHub makes them from headings."""
    found = set()
    for _, line in page.prose:
        if heading := re.fullmatch(r"#+ (.*)", line):
            anchor = stem = re.sub(r"[^\w\- ]", "", heading[1].lower()).replace(" ", "-")
            repeats = 0
            while anchor in found:
                repeats += 1
                anchor = f"{stem}-{repeats}"
            found.add(anchor)
    return found


def broken_links(page):
    for number, line in page.prose:
        line = re.sub(r"`[^`]*`", "", line)
        for match in re.finditer(r'\]\(([^)\s]+)|(?:src|href)="([^"]+)|^\[[^]]+\]: +(\S+)', line):
            link = match[match.lastindex]
            if re.match(r"[a-z]+:", link):
                continue
            file, _, anchor = unquote(link).partition("#")
            target = page.path.parent / file if file else page.path
            if not target.exists():
                yield number, f"{link}: there is no such file"
            elif anchor and target.suffix == ".md" and anchor not in anchors(Page(target)):
                yield number, f"{link}: there is no such heading"


def missing_sources(page, root):
    for number, line in page.prose:
        for name in re.findall(r"`([\w*./-]+\.[ch]pp)`", line):
            places = (name, f"*/{name}", f"dsl/*/{name}", f"dsl/include/weft/{name}")
            if not any(any(root.glob(place)) for place in places):
                yield number, f"{name}: there is no such source"


def unknown_fences(page):
    known = RUN | NOT_RUN | (FOLLOWED if page.path.name == "architecture.md" else set())
    for block in page.blocks:
        if block.fence.removeprefix("```") not in known:
            yield block.number, f"no test reads {block.fence!r}; use one of {sorted(known)}"


def problems(root, paths):
    for page in map(Page, paths):
        for number, text in (*broken_links(page), *missing_sources(page, root), *unknown_fences(page)):
            yield f"{page.path}:{number}: {text}"


if __name__ == "__main__":
    sys.exit("\n".join(problems(Path(sys.argv[1]), sys.argv[2:])) or 0)

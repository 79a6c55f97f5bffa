"""Reads the README and the pages of docs/: their examples, links and headings."""

import re
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
FENCE = re.compile(r"^( *)(`{3,}|~{3,})([^\n]*)\n(.*?)^ *\2 *$", re.MULTILINE | re.DOTALL)
HEADING = re.compile(r"^#+ (.*)", re.MULTILINE)


@dataclass
class Example:
    page: Path
    line: int
    language: str
    code: str
    output: str | None = None

    def __str__(self):
        return f"{self.page.name}:{self.line}"


class Page:
    def __init__(self, path):
        self.path, self.text = path, path.read_text(encoding="utf-8")
        self.prose = FENCE.sub("", self.text)

    def __str__(self):
        return self.path.name

    def examples(self):
        """Each fenced block. A `text` block is no example, but the output of the one before it in
        its section.
        """
        examples, position, last = [], 0, None
        for fence in FENCE.finditer(self.text):
            if HEADING.search(self.text, position, fence.start()):
                last = None
            position = fence.end()
            language, code = fence[3].strip(), re.sub(f"(?m)^{fence[1]}", "", fence[4])
            if language != "text":
                last = Example(
                    self.path, self.text.count("\n", 0, fence.start()) + 1, language, code
                )
                examples.append(last)
            elif last:
                last.output = (last.output or "") + code
        return examples

    def anchors(self):
        """Those that GitHub gives its headings."""
        names = [
            re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-")
            for title in HEADING.findall(self.prose)
        ]
        return {
            f"{name}-{n}" if (n := names[:at].count(name)) else name
            for at, name in enumerate(names)
        }

    def links(self):
        """The targets of its links and pictures, apart from those on the web."""
        prose = re.sub(r"`[^`]*`", "", self.prose)
        targets = re.findall(
            r'\]\(([^)\s]+)|^\[[^]]+\]: +(\S+)|(?:src|href)="([^"]+)"', prose, re.MULTILINE
        )
        return [target for target in map("".join, targets) if not re.match(r"https?://", target)]


PAGES = [Page(path) for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]]

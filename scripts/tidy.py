"""Usage: tidy.py BUILD_DIR FILE...

Runs clang-tidy on those of the files that the build compiles. Nearly all of its time goes into the
headers that a source includes, so sources of one folder with the same flags are joined into units.
They are pasted rather than included, since some checks look only at the main file.
"""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent

# clang-format starts a line with a declaration only at namespace scope.
DECLARATION = re.compile(
    r"^(?:(?:class|struct|enum class|enum) (\w+)[^:\w]"
    r"|(?!namespace|using namespace|template|static_assert)[\w\[][^(={\n]*[ *&](\w+)(?:\(| =| ?\{|;))",
    re.MULTILINE,
)
# A change of macros tells readability-duplicate-include that what follows starts afresh.
SEPARATOR = "#define WEFT_NEXT_SOURCE\n#undef WEFT_NEXT_SOURCE\n"


@dataclass(frozen=True)
class Source:
    path: Path
    flags: tuple[str, ...]
    text: str

    def declared_names(self):
        return {"".join(match) for match in DECLARATION.findall(self.text)}


def compiled_sources(build_dir, paths):
    sources = {}
    for entry in json.loads((build_dir / "compile_commands.json").read_text()):
        path = Path(entry["file"])
        if path in paths:
            words = shlex.split(entry["command"])
            sources[path] = Source(path, tuple(words[1 : words.index("-o")]), path.read_text())
    return list(sources.values())


def units_of(sources):
    """Keeps apart sources that seem to declare the same name. A clash that it misses costs time."""
    groups = defaultdict(list)
    for source in sources:
        names = source.declared_names()
        group = groups[source.path.parent, source.flags]
        for unit, taken in group:
            if not names & taken:
                unit.append(source)
                taken |= names
                break
        else:
            group.append(([source], names))
    return [unit for group in groups.values() for unit, _ in group]


def clang_tidy(unit):
    """The report, with places in the sources themselves, or "" if all is well."""
    text, places = "", []
    for source in unit:
        part = SEPARATOR + source.text + "\n"
        first = 1 - SEPARATOR.count("\n")
        places += [f"{source.path}:{first + line}" for line in range(part.count("\n"))]
        text += part
    with tempfile.TemporaryDirectory() as folder:
        # --config-file would apply the naming rules to system headers too, which is slow.
        shutil.copy(ROOT / ".clang-tidy", folder)
        joined = Path(folder) / "unit.cpp"
        joined.write_text(text)
        flags = [*unit[0].flags, f"-iquote{unit[0].path.parent}"]
        result = subprocess.run(
            ["clang-tidy-19", "--quiet", joined, "--", *flags],
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
    if result.returncode == 0:
        return ""
    place = re.compile(rf"{re.escape(str(joined))}:(\d+)")
    report = place.sub(lambda match: places[int(match[1]) - 1], result.stdout)
    names = " ".join(source.path.name for source in unit)
    return f"{report}clang-tidy exited with status {result.returncode} on: {names}\n"


def named_in(lines, unit):
    return [source for source in unit if any(line.startswith(f"{source.path}:") for line in lines)]


def lint(unit):
    """Sources that do not compile together are taken apart, until each error is a source's own."""
    report = clang_tidy(unit)
    errors = [line for line in report.splitlines() if line.endswith("[clang-diagnostic-error]")]
    if not errors or len(unit) == 1:
        return report
    print(f"weft: splitting a unit, because of {errors[0]}", file=sys.stderr)
    # An error in a header has a note that points at the source.
    notes = [line for line in report.splitlines() if ": note: " in line]
    apart = named_in(errors, unit) or named_in(notes, unit)
    if len(apart) in (0, len(unit)):
        apart = unit[len(unit) // 2 :]
    return lint([source for source in unit if source not in apart]) + lint(apart)


def main(build_dir, *files):
    sources = compiled_sources(Path(build_dir), {Path(file) for file in files})
    units = units_of(sources)
    units.sort(key=lambda unit: -sum(len(source.text) for source in unit))
    print(f"weft: clang-tidy: {len(sources)} files in {len(units)} units", file=sys.stderr)
    is_clean = True
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        for report in pool.map(lint, units):
            print(report, end="", flush=True)
            is_clean = is_clean and not report
    return 0 if is_clean else 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))

"Convert a notebook to a page: public names get entries and links, and source is folded."

import ast
import inspect
import re
import reprlib
import textwrap
from collections.abc import Iterator
from functools import cache, cached_property
from importlib import import_module
from pathlib import Path
from typing import Any

from tools.export import EXPORTS, HEADER, read_modules

TITLE = re.compile(r"# .*\n(\s*>.*\n?)?")
CHECKS = re.compile(r"## ((\w+ )?checks\b|.*\s*$)", re.IGNORECASE)
SECTION = re.compile(r"^(Args|Attributes|Returns|Yields|Raises):\n((?:    .*\n?)+)", re.MULTILINE)
TEST_LINK = re.compile(r"\[([^\[\]]*)\]\((?:\.\./)*(tests/\w+\.ipynb)[^)]*\)")
# Code blocks and links are matched first, so that names inside them are skipped.
MENTION = re.compile(r"```.*?```|\[[^\[\]]*\]\([^)]*\)|`([\w.]+)(?:\(\))?`|`[^`]*`", re.DOTALL)


def get_page_name(notebook: Path) -> str:
    "Return nbdev's page name for `notebook`: its stem without the number."
    return re.sub(r"^\d+[a-z0-9]*_", "", notebook.stem).lower()


def get_page_url(notebook_path: str) -> str:
    "Return the site's URL for a notebook, from any path that leads through `nbs/`."
    path = Path(Path(notebook_path).as_posix().rpartition("nbs/")[2])
    return "/" + path.with_name(f"{get_page_name(path)}.html").as_posix()


def format_docstring(value: Any) -> str:
    "Return the docstring of `value` as Markdown, with each section such as `Args:` as a list."

    def format_section(match: re.Match[str]) -> str:
        body = textwrap.dedent(match[2])
        if match[1] in ("Args", "Attributes", "Raises"):
            body = re.sub(r"^(\S[^:\n]*):", r"- `\1`:", body, flags=re.MULTILINE)
        return f"\n**{match[1]}**\n\n{body}"

    return SECTION.sub(format_section, inspect.getdoc(value) or "")


def get_defined_names(source: str) -> list[str]:
    "Return the names that `source` defines at its top level."
    names = []
    for node in ast.parse(source).body:
        if isinstance(node, ast.FunctionDef | ast.ClassDef):
            names.append(node.name)
        elif isinstance(node, ast.Assign | ast.AnnAssign):
            targets = node.targets if isinstance(node, ast.Assign) else [node.target]
            parts = [part for target in targets for part in getattr(target, "elts", [target])]
            names += [part.id for part in parts if isinstance(part, ast.Name)]
    return names


@cache
def get_public_api() -> dict[str, Any]:
    package = import_module("blocks")
    return {name: getattr(package, name) for name in package.__all__}


def get_public_names(source: str, module: str) -> list[str]:
    "Return the public names that `source`, a part of `module`, defines."
    names = [name for name in get_defined_names(source) if name in get_public_api()]
    return [
        name
        for name in names
        if getattr(import_module(module), name, None) is get_public_api()[name]
    ]


def get_public_base(cls: type) -> type:
    return next(
        (base for base in cls.__mro__[1:] if get_public_api().get(base.__name__) is base), object
    )


def is_loader_extension(cls: type) -> bool:
    "Return whether the inherited methods of `cls` are called by the loader, not by users."
    return any(base.__name__ in ("ColumnTransform", "Encoder", "Getter") for base in cls.__mro__)


def get_members(value: Any) -> dict[str, Any]:
    "Return a class's documented methods and properties, except those of a public base."
    if not inspect.isclass(value):
        return {}
    listed = get_public_base(value).__mro__
    owners = (
        [value]
        if is_loader_extension(value)
        else [cls for cls in value.__mro__ if cls not in listed]
    )
    found: dict[str, Any] = {}
    for owner in owners:
        for name in vars(owner) if owner.__module__.startswith("blocks") else ():
            member = getattr(value, name, None)
            is_code = inspect.isroutine(member) or isinstance(member, property | cached_property)
            if is_code and member.__doc__ and name[0] != "_":
                found.setdefault(name, member)
    return found


def format_signature(name: str, value: Any) -> str:
    "Return the signature of `value`, with defaults and without annotations."
    if not callable(value) or _has_external_constructor(value):
        return name
    parameters, forwarded = [], get_forwarded_keywords(value)
    for parameter in inspect.signature(value).parameters.values():
        if parameter.name not in ("self", "unknown", *forwarded) and parameter.name[0] != "_":
            default = (
                parameter.default
                if parameter.default is parameter.empty
                else _Literal(parameter.default)
            )
            parameters.append(parameter.replace(annotation=parameter.empty, default=default))
    rest = [inspect.Parameter("kwargs", inspect.Parameter.VAR_KEYWORD)] if forwarded else []
    return f"{name}{inspect.Signature([*parameters, *rest])}"


def get_forwarded_keywords(value: Any) -> set[str]:
    "Return the keywords of `DataBlock.databunch` if `value` is a factory that accepts them all."
    databunch = get_public_api()["DataBlock"].databunch
    keywords = inspect.signature(databunch).parameters.keys() - {"self", "source"}
    is_factory = inspect.ismethod(value) and keywords <= inspect.signature(value).parameters.keys()
    return keywords if is_factory else set()


def _has_external_constructor(value: Any) -> bool:
    "Return whether the class `value` inherits its constructor from another library."
    if not inspect.isclass(value):
        return False
    constructor_owner = next(
        base for base in value.__mro__ if vars(base).keys() & {"__init__", "__new__"}
    )
    return constructor_owner is not object and not constructor_owner.__module__.startswith("blocks")


class _Literal:
    "A default value's source text, or `...` if it has no short literal."

    def __init__(self, value: Any) -> None:
        self.text = getattr(value, "__name__", repr(value))

    def __repr__(self) -> str:
        return "..." if re.search("<|^Ellipsis$|.{41}", self.text) else self.text


def make_anchor(name: str) -> str:
    return "api-" + name.replace(".", "-")


def format_entry(name: str) -> str:
    "Return the reference entry of a public name, as Markdown."
    value = get_public_api()[name]
    parts = [f"### {name} {{#{make_anchor(name)} .api}}"]
    if not callable(value):
        return f"{parts[0]}\n\n`{reprlib.repr(value)}`"
    if (call := format_signature(name, value)) != name:
        # A default such as (0.08, 1.0) is not to be broken across lines.
        lines = textwrap.wrap(re.sub(r" (?![\w*]+[=,)])|(?<=\d,) (?=\d)", "\xa0", call), 92)
        parts.append("```python\n{}\n```".format("\n    ".join(lines).replace("\xa0", " ")))
    parts.append(format_docstring(value))
    if (
        inspect.isclass(value)
        and not is_loader_extension(value)
        and get_members(base := get_public_base(value))
    ):
        parts.append(f"It inherits the methods of `{base.__name__}`.")
    for method, member in get_members(value).items():
        description = textwrap.indent(format_docstring(member), "    ").lstrip()
        if get_forwarded_keywords(member):
            description += "\n\n    `kwargs` go to `DataBlock.databunch`."
        term = f"[`.{format_signature(method, member)}`]{{#{make_anchor(f'{name}.{method}')}}}"
        parts.append(f"{term}\n:   {description}")
    return "\n\n".join(parts)


@cache
def get_link_targets(root: Path) -> dict[str, str]:
    "Return the URL of each public name's entry, and of the page that defines each other class."
    found: dict[str, str] = {}
    for file, source in read_modules(root).items():
        if header := HEADER.search(source):
            page, module = get_page_url(header[1]), file[:-3].replace("/", ".")
            classes = [node for node in ast.parse(source).body if isinstance(node, ast.ClassDef)]
            found = {cls.name: page for cls in classes if cls.name[0] != "_"} | found
            for name in get_public_names(source, module):
                for qualified_name in [
                    name,
                    *(f"{name}.{method}" for method in get_members(get_public_api()[name])),
                ]:
                    found[qualified_name] = f"{page}#{make_anchor(qualified_name)}"
    return found


def add_links(markdown: str, targets: dict[str, str]) -> str:
    "Return `markdown` with a link on the first mention of each name in `targets`."
    remaining = dict(targets)

    def link_mention(match: re.Match[str]) -> str:
        line = markdown[markdown.rfind("\n", 0, match.start()) + 1 :]
        if match[1] not in remaining or line.startswith("#"):
            return match[0]
        return f"[{match[0]}]({remaining.pop(match[1])})"

    return MENTION.sub(link_mention, markdown)


def drop_hidden_checks(cells: list[Any]) -> list[Any]:
    "Drop a final section of checks, or a bare heading, if all of its code is hidden."
    for index, cell in reversed(list(enumerate(cells))):
        if cell.cell_type == "code" and "hide" not in cell.directives_:
            break
        if cell.cell_type == "markdown" and CHECKS.match(cell.source):
            cells = cells[:index]
    return cells


def fold_source(summary: str, source: str) -> str:
    return f'#| code-fold: true\n#| code-summary: "{summary}"\n{source}'


class Page:
    "The nbdev processor that lays a page out. It works in `__init__`, to come before nbdev's own."

    def __init__(self, nb: Any) -> None:
        from nbdev.config import get_config

        self.module = "blocks"
        cells = [part for cell in drop_hidden_checks(nb.cells) for part in self.expand_cell(cell)]
        current_url = get_page_url(str(nb.path_)) if self.module != "blocks" else None
        targets = {
            name: url
            for name, url in get_link_targets(get_config().config_path).items()
            if url != current_url
        }
        for index, cell in enumerate(cells):
            if cell.cell_type == "markdown" and index > 0:
                # The end-to-end tests have no pages.
                cell.source = add_links(TEST_LINK.sub(r"\1 (`nbs/\2`)", cell.source), targets)
            cell.idx_ = index
        nb.cells = cells

    def __call__(self, cell: Any) -> None:
        pass

    def expand_cell(self, cell: Any) -> Iterator[Any]:
        "Yield the cells that replace `cell` on the page."
        if cell.cell_type == "markdown" and cell.idx_ == 0 and (top := TITLE.match(cell.source)):
            # nbdev keeps only the title and the summary of the first cell.
            yield make_cell(top[0], "markdown")
            yield make_cell(cell.source[top.end() :], "markdown")
        elif module := cell.directives_.get("default_exp"):
            self.module = f"blocks.{module}".removesuffix(".__init__")
        elif cell.cell_type != "code" or "hide" in cell.directives_:
            yield cell
        elif cell.directives_.keys() & EXPORTS:
            for name in get_public_names(cell.source, self.module):
                yield make_cell(format_entry(name), "markdown")
            if names := [name for name in get_defined_names(cell.source) if name != "_all_"]:
                shown = ", ".join(f"`{name}`" for name in names[:5]) + ", …" * (len(names) > 5)
                yield make_cell(fold_source(f"Source of {shown}", cell.source))
            elif "__main__" in cell.source:
                yield make_cell(cell.source)
        elif not re.search(r"^show_doc\(", cell.source, re.MULTILINE):
            imports = re.match(
                r"((from \S+ import \([^)]*\)|(import|from) .*)(\n+|$))*", cell.source
            )
            if imports and imports[0].count("import ") > 2:
                yield make_cell(fold_source("Imports", imports[0].strip()))
                cell.source = cell.source[imports.end() :]
            if cell.source:
                yield cell


def make_cell(source: str, kind: str = "code") -> Any:
    from fastcore.basics import AttrDict
    from fastcore.nbio import mk_cell

    cell = mk_cell(source, kind)
    cell.directives_, cell.metadata = {}, AttrDict()
    return cell

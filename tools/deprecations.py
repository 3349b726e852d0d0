"Fail a notebook when the library's code uses a deprecated API. Needs only the standard library."

import linecache
import re
import sys
import tempfile
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

CATEGORIES = (DeprecationWarning, PendingDeprecationWarning, FutureWarning)
EXPORT_DIRECTIVE = re.compile(r"#\|\s*export[is]?\s*")


def is_library_source(filename: str) -> bool:
    "Whether `filename` is a module of the imported `blocks` package or an exported notebook cell."
    directories = getattr(sys.modules.get("blocks"), "__path__", ())
    in_package = any(Path(filename).is_relative_to(directory) for directory in directories)
    return in_package or any(map(EXPORT_DIRECTIVE.fullmatch, linecache.getlines(filename)))


@contextmanager
def fail_on_deprecations() -> Iterator[None]:
    """Exit with an error after the block if a deprecation warning was attributed to library source.

    Warnings are logged instead of raised, so an `except` clause cannot hide them. The log is a
    file, which forked workers also write. Spawned processes are not covered, nor is code under
    a `catch_warnings` that records or ignores warnings.
    """
    with tempfile.TemporaryDirectory() as directory, warnings.catch_warnings():
        log_path = Path(directory, "deprecations.log")
        log_path.touch()
        show_warning = warnings.showwarning

        def log_warning(
            message: Warning | str,
            category: type[Warning],
            filename: str,
            lineno: int,
            file: Any = None,
            line: str | None = None,
        ) -> None:
            if issubclass(category, CATEGORIES) and is_library_source(filename):
                with log_path.open("a", encoding="utf-8") as log:
                    log.write(warnings.formatwarning(message, category, filename, lineno))
            else:
                show_warning(message, category, filename, lineno, file, line)

        warnings.showwarning = log_warning
        for category in CATEGORIES:
            warnings.filterwarnings("default", category=category, module=r"(blocks|__main__)\b")
        yield
        if report := log_path.read_text(encoding="utf-8"):
            sys.exit(f"Library code uses deprecated APIs:\n{report}")

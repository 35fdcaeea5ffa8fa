"""Finding, compiling and rendering templates."""

from contextlib import suppress
from functools import cache
from os import PathLike
from pathlib import Path
from pickle import UnpicklingError
from traceback import walk_tb
from typing import Any

import jinja2
from jinja2.bccache import Bucket
from markupsafe import Markup

from rulekit.errors import ExportError, OptionError
from rulekit.export.wording import bits, percent
from rulekit.version import __version__

_PACKAGE = Path(__file__).parents[2]
# A wheel carries the folder inside the package; a checkout has it beside the package.
BUILT_IN = _PACKAGE / "templates" if (_PACKAGE / "templates").is_dir() else _PACKAGE.parent / "templates"


class _Cache(jinja2.FileSystemBytecodeCache):
    """Compiling takes longer than rendering a report. Jinja keeps this in a folder private to the user."""

    def load_bytecode(self, bucket: Bucket) -> None:
        with suppress(OSError, EOFError, UnpicklingError):  # a broken file is compiled and written anew
            super().load_bytecode(bucket)

    def dump_bytecode(self, bucket: Bucket) -> None:
        with suppress(OSError):  # a full disk only costs time
            super().dump_bytecode(bucket)


@cache
def _environment(folders: tuple[Path, ...]) -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(folders, encoding="utf-8-sig"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=len(folders) > 1,
        # A file added to a user's folder must win over a built-in one that is already loaded.
        cache_size=0 if len(folders) > 1 else -1,
    )
    with suppress(OSError, RuntimeError):  # no folder is both safe and writable
        environment.bytecode_cache = _Cache(pattern=f"rulekit-{__version__}-{jinja2.__version__}-%s")
    environment.filters.update(percent=percent, bits=bits, thousands="{:,}".format)
    return environment


class Templates:
    """The built-in templates, each replaced by a file of the same name in the user's folder."""

    def __init__(self, folder: str | PathLike[str] | None) -> None:
        if folder is not None and not Path(folder).is_dir():
            raise OptionError(
                f"templates must be a folder, and {str(folder)!r} is not one. "
                f"Copy the files to change from {BUILT_IN} into a folder of your own."
            )
        self.folders = (BUILT_IN,) if folder is None else (Path(folder).resolve(), BUILT_IN)
        self._environment = _environment(self.folders)

    def texts(self, name: str) -> list[tuple[Path, str]]:
        """Every file of this name, the user's first."""
        found = []
        for path in (folder / name for folder in self.folders):
            try:
                found.append((path, path.read_text("utf-8-sig")))
            except FileNotFoundError:
                continue
            except UnicodeDecodeError:
                raise ExportError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
        return found

    def asset(self, name: str) -> Markup:
        """A stylesheet or script as it stands, which saves compiling it."""
        return Markup(next((text for _, text in self.texts(name)), ""))

    def render(self, name: str, **context: Any) -> str:
        try:
            return self._environment.get_template(name).render(context, asset=self.asset)
        except Exception as error:
            # Jinja rewrites the traceback so that its frames name the templates' own lines.
            places = [
                f"{frame.f_code.co_filename}, line {line}"
                for frame, line in walk_tb(error.__traceback__)
                if Path(frame.f_code.co_filename).is_relative_to(self.folders[0])
            ]
            unreadable = isinstance(error, jinja2.TemplateError | UnicodeDecodeError)
            if len(self.folders) == 1 or not (places or unreadable):
                raise  # the fault is not in a user's file
            place, cause = places[-1] if places else self.folders[0], str(error).rstrip(".")
            raise ExportError(
                f"A template cannot be used ({place}): {cause}. Correct it or remove it."
            ) from None

"""The entry point. Bad input prints a one-line error and exits with status 2."""

import os
import sys
from collections import Counter
from importlib import import_module
from typing import Any

import typer
from typer.core import TyperCommand

from harness.cli.common import print_to_stderr
from harness.spec.errors import InputError

# A command's module imports NumPy and other large libraries only inside `run_command`, so that `--help` is fast.
COMMANDS = ("run", "report", "list", "check", "solve", "fetch", "compare", "merge", "publish")


class _StrictCommand(TyperCommand):
    """Rejects a repeated single-value option, of which the parser would silently keep the last value."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        for parameter, count in Counter(self.make_parser(ctx).parse_args(args=list(args))[2]).items():
            if count > 1 and not (parameter.multiple or getattr(parameter, "is_flag", False)):
                raise InputError(f"{parameter.opts[0]} is given {count} times, and takes one value; give it once")
        return super().parse_args(ctx, args)


def build_app() -> typer.Typer:
    app = typer.Typer(
        help="Benchmark support vector machine solvers, and verify every answer.",
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    )
    for name in COMMANDS:
        app.command(name, cls=_StrictCommand)(import_module(f"harness.cli.{name}").run_command)
    return app


def execute_command(arguments: list[str]) -> int:
    """Run one command line and return its exit status."""
    try:
        app = build_app()
        return app(arguments or ["--help"], prog_name="python -m harness", standalone_mode=False, obj=arguments) or 0
    except typer.TyperException as error:
        print_to_stderr(f"error: {error.format_message()}")
    except InputError as error:
        print_to_stderr(f"error: {error}")
    except MemoryError as error:
        detail = f" ({error})" if str(error) else ""
        print_to_stderr(f"error: out of memory{detail}; use fewer rows (--subsample), or more memory")
    except (KeyboardInterrupt, typer.Abort):
        return 130
    except BrokenPipeError:  # as in `report | head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except OSError as error:
        print_to_stderr(f"error: {f'{error.filename}: ' if error.filename else ''}{error.strerror or error}")
    return 2


def main() -> None:
    sys.exit(execute_command(sys.argv[1:]))

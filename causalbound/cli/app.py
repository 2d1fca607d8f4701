"""The commands, and what happens to an error in the command line itself."""

import sys
from typing import Annotated

import typer

from causalbound.cli.bound import bound
from causalbound.cli.count import count
from causalbound.cli.formula import formula
from causalbound.cli.init import init
from causalbound.cli.kappa import kappa
from causalbound.cli.posterior import posterior
from causalbound.cli.schema import schema
from causalbound.errors import CausalboundError, Status
from causalbound.report import jsonl
from causalbound.report.escape import visible

app = typer.Typer(
    pretty_exceptions_enable=False, context_settings={"help_option_names": ["--help", "-h"]}
)
for command in (bound, count, posterior, kappa, formula, init, schema):
    app.command()(command)


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"causalbound {version('causalbound')}")
        raise typer.Exit


@app.callback()
def causalbound(
    version: Annotated[
        bool,
        typer.Option(
            "--version", callback=_print_version, is_eager=True, help="Print the version."
        ),
    ] = False,
) -> None:
    """Sharp, verified bounds on causal and counterfactual queries.

    \b
    Example:
      causalbound init study.yaml
      causalbound bound study.yaml
    """


def run(arguments: list[str]) -> int:
    """Runs one command line, and returns its exit code."""
    try:
        return app(arguments or ["--help"], prog_name="causalbound", standalone_mode=False) or 0
    except typer.TyperException as error:
        status, message = Status.INVALID, f"{error.format_message()} (See --help.)"
    except CausalboundError as error:
        status, message = error.status, str(error)
    except Exception as error:  # Such as a full disk, or no more processes.
        if "--debug" in arguments:
            raise
        status, message = Status.FAILED, f"{type(error).__name__}: {error}"
    print(f"causalbound: {visible(message)}", file=sys.stderr)
    if "--json" in arguments and status is Status.INVALID:
        line: dict[str, object] = {
            "spec": None,
            "status": status,
            "message": message,
            "queries": [],
        }
        sys.stdout.write(jsonl.line(line))
    return status.exit_code

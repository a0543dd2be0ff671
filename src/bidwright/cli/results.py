"""How every command ends."""

from collections.abc import Callable, Sequence

import typer

from bidwright.report import write_report


def show[T](
    result: T,
    for_people: Callable[[T], None] | str,
    *,
    json: bool,
    report: str | None = None,
    written: Sequence[str] = (),
) -> None:
    """Write the report if one is wanted, and print the result as JSON or `for_people`."""
    try:
        if report:
            write_report(result, report)
    finally:  # A report that cannot be written must not cost the results of a long run.
        if json:
            import msgspec

            # Written as bytes, since JSON is UTF-8 in any locale.
            typer.echo(msgspec.json.format(msgspec.json.encode(result)))
        elif isinstance(for_people, str):
            say(for_people)
        else:
            for_people(result)
    if not json and (files := [*written, *filter(None, [report])]):
        say(f"Wrote {', '.join(files)}.")


def say(words: str, *, stderr: bool = False) -> None:
    """Lines are left whole, since they may hold a path or a command to copy."""
    from bidwright.report.terminal import print_blocks, unbroken

    print_blocks(unbroken(words), stderr=stderr)

"""The experiments as terminal tables."""

from bidwright.experiment import Experiment
from bidwright.report import experiment as words
from bidwright.report.terminal import plain, print_blocks, terminal_table


def print_experiment(result: Experiment) -> None:
    print_blocks(plain(words.title(result), "bold"), words.overview(result), words.provenance(result))
    print_blocks(*(plain(f"Warning: {warning}", "bold") for warning in result.warnings))
    for section in words.sections(result):
        print_blocks(plain(f"\n{section.title}", "bold"), section.text, "", terminal_table(section.cells))
    print_blocks("", notes=result.notes)

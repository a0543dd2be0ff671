"""A competition as terminal tables."""

from bidwright.arena import Competition
from bidwright.report import competition as words
from bidwright.report.terminal import plain, print_blocks, terminal_table


def print_competition(result: Competition) -> None:
    print_blocks(words.overview(result), "")
    print_blocks(terminal_table(words.advertiser_table(result), text_columns=2), "")
    print_blocks(terminal_table(words.strategy_table(result)), "")
    for title, finding in words.findings(result).items():
        print_blocks(plain(title, "bold"), finding)
    print_blocks(notes=result.notes)

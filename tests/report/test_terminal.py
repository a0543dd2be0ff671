import pytest

from bidwright.report.terminal import print_blocks, terminal_table


@pytest.mark.parametrize(
    ("name", "shown"),
    [
        ("[bold]a[/red] :smile:", "[bold]a[/red] :smile:"),
        ("\x1b[2Ja\rb\x9b", r"\x1b[2Ja\rb\x9b"),
        ("a\u202eb\udcff", r"a\u202eb\udcff"),
        ("Größe 靴", "Größe 靴"),
    ],
)
def test_names_stay_text_in_paragraphs_headings_cells_and_notes(name, shown, capsys):
    print_blocks(name, terminal_table([[name, "Rows"], [name, "1"]]), notes=[name])

    assert capsys.readouterr().out.count(shown) == 4


def test_a_name_cannot_start_a_row_of_its_own(capsys):
    print_blocks(terminal_table([["Campaign"], ["a\nb"]]))

    assert capsys.readouterr().out.splitlines()[-1].strip() == r"a\nb"

"""The Louvain comparison reads a user's file rightly, or says what is wrong with it."""

import runpy
from pathlib import Path

import pytest

EXAMPLE = str(Path(__file__).parents[1] / "examples" / "compare_louvain.py")
read_edge_list = runpy.run_path(EXAMPLE)["read_edge_list"]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("g.txt", "# A comment\nAnn Zoé 2\n\nZoé  C# 1.5\nZoé Ann 1\n"),
        ("g.edgelist", "Ann Zoé {'weight': 3}\nZoé C# {'weight': 1.5}\n"),
        ("g.csv", '\ufeff"Ann","Zoé","3"\r\n,,\r\nZoe\u0301, C#, 1.5\r\n'),
        ("g.tsv", "Ann\tZoé\t3\nZoé\tC#\t1.5"),
    ],
)
def test_an_edge_list_is_read_however_it_was_saved(tmp_path, name, text):
    (tmp_path / name).write_bytes(text.encode())
    G = read_edge_list(tmp_path / name)
    assert dict(G.degree(weight="weight")) == {"Ann": 3, "Zoé": 4.5, "C#": 1.5}


@pytest.mark.parametrize(
    ("text", "line"),
    [("a,b\n", 1), ("Source Target\na b\n", 1), ("a b 1\nTotal 1\n", 2), ("a b 1,5\n", 1)],
)
def test_a_line_that_is_no_edge_is_named(tmp_path, text, line):
    (tmp_path / "g.txt").write_text(text)
    with pytest.raises(ValueError, match=f"line {line} is"):
        read_edge_list(tmp_path / "g.txt")

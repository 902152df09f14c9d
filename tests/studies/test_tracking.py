import numpy as np
import pandas as pd
import pytest

import portclust as pc
from portclust.clustering.shapes import backsteps, leaf_order, smallest_node
from portclust.studies.histories.tracking import agreement, events, follow, moves


def partition(text):
    """`ab c` puts a and b in one cluster, and c in another."""
    labels = {ticker: label for label, group in enumerate(text.split()) for ticker in group}
    return pd.Series(labels).sort_index()


def followed(*texts):
    return list(follow(map(partition, texts)))


def test_clusters_are_numbered_by_size_and_lone_stocks_get_zero():
    (first,) = followed("ab c def")
    assert first.to_dict() == {"a": 2, "b": 2, "c": 0, "d": 1, "e": 1, "f": 1}


def test_a_cluster_keeps_its_number_whatever_its_label():
    before, after = followed("abc de", "de abc")
    assert before.equals(after)
    assert moves(before, after).empty and events(before, after).empty


def test_the_larger_part_of_a_split_goes_on_and_the_smaller_appears():
    before, after = followed("abcde", "ab cde")
    assert events(before, after).to_numpy().tolist() == [[2, "appeared", 2, "a b"]]
    assert moves(before, after).to_numpy().tolist() == [["a", "moved", 1, 2], ["b", "moved", 1, 2]]


def test_the_smaller_part_of_a_merger_vanishes():
    before, after = followed("ab cde", "abcde")
    assert events(before, after).to_numpy().tolist() == [[2, "vanished", 2, "a b"]]


def test_one_shared_stock_is_not_enough_and_numbers_are_never_reused():
    assert [set(numbers) for numbers in followed("ab c", "ac b", "ab c")] == [
        {0, n} for n in (1, 2, 3)
    ]


def test_stocks_that_enter_or_leave_have_not_moved():
    table = moves(*followed("abc", "abd")).set_index("ticker")
    assert table["kind"].to_dict() == {"c": "left", "d": "entered"}
    assert table.loc["c", "from"] == 1 and table.loc["c", "to"] is pd.NA


def test_agreement_is_the_adjusted_rand_index_of_shared_tickers():
    assert agreement(partition("ab cd z"), partition("cd ab y")) == 1
    assert agreement(partition("ab cd"), partition("ac bd")) == pytest.approx(-0.5)
    assert np.isnan(agreement(partition("ab"), partition("cd")))


def test_the_shape_of_a_tree_with_a_backstep():
    points = np.array([(3, 0), (9, 5), (2, 7), (5, 0)])
    tree = pc.linkage(np.linalg.norm(points[:, None] - points, axis=2))
    assert backsteps(tree).tolist() == [False, False, True]
    assert leaf_order(tree).tolist() == [0, 3, 1, 2]
    assert smallest_node(tree, {1, 2}) == {1, 2} and smallest_node(tree, {0, 1}) == {0, 1, 2, 3}

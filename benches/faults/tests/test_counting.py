"""From comparisons to plans, from stacks to lines, and from lines to causes."""

import pytest

from faults.causes import merged
from faults.planting import weaker_rules
from faults.probe import ALWAYS, EQUAL, GREATER, LESS, NEVER
from faults.replay import Frame, name_crash


@pytest.mark.parametrize(
    ("rule", "met", "weaker"),
    [
        (LESS, LESS, [ALWAYS, LESS | EQUAL]),
        (LESS, LESS | GREATER, [LESS | EQUAL]),
        (LESS, LESS | EQUAL, []),
        (GREATER | EQUAL, LESS, [NEVER, GREATER]),
        (GREATER, LESS | EQUAL, [NEVER]),
    ],
)
def test_weakening_changes_nothing_that_was_met(rule, met, weaker):
    assert weaker_rules(rule, met) == weaker


def test_one_recursion_is_one_crash_line():
    cycle = [Frame("parse.c", 10, "parse"), Frame("expr.c", 20, "term")] * 50
    stacks = [cycle, cycle[1:], [Frame("alloc.c", 5, "grow"), *cycle]]
    names = {name_crash("stack-overflow", stack) for stack in stacks}
    assert names == {("stack exhaustion in expr.c",) * 2}


def test_lines_are_one_cause_if_a_chain_of_functions_and_objects_links_them():
    first = {"a.c:1": ["in f", "object x"], "b.c:7": ["in g", "object y"], "c.c:1": ["in h"]}
    second = {"a.c:2": ["in f", "object y"], "c.c:9": ["in i"]}
    causes = dict.fromkeys(["a.c:1", "a.c:2", "b.c:7"], "a.c:1") | {
        c: c for c in ("c.c:1", "c.c:9")
    }
    assert merged([first, second]) == merged([second, first]) == causes

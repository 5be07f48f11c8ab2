"""Chapter 7: which nodes branch and bound may drop, and how much work that saves."""

from dataclasses import dataclass
from math import comb

from numpy.random import Generator

from qlib.exams import Number, Part, Problem, Question, listed, require, show, table, tr


@dataclass
class Node:
    fixed: int
    free: int
    bound: float


@dataclass
class Given:
    p: int
    k: int
    best: float
    nodes: list[Node]
    edition: int = 1  # Stored papers of edition 1 have a box for a bound of the table.


def draw(rng: Generator) -> Given:
    p, k, best = rng.integers([9, 4, 100], [15, 6, 300]).tolist()
    # An include-first search leaves one open node at each depth: with the first j features in,
    # and the next one out.
    gaps = rng.permutation([*rng.integers(5, 40, 2), -rng.integers(5, 30)])
    nodes = [Node(j, p - j - 1, best + gap) for j, gap in enumerate(gaps)]
    return Given(p, k, best, nodes, edition=2)


def solve(given: Given) -> Problem:
    p, k, best, nodes = given.p, given.k, given.best, given.nodes
    require(all(node.bound != best for node in nodes), "a bound equals the best RSS")
    below = [comb(node.free, k - node.fixed) for node in nodes]
    dropped = [j for j, node in enumerate(nodes) if node.bound > best]
    saved = sum(below[j] for j in dropped)
    floor = min(best, *(node.bound for node in nodes))
    choices = [rf"$\binom{{{node.free}}}{{{k - node.fixed}}}$" for node in nodes]
    prune = Part(
        tr(
            """
            Which nodes can be dropped unexplored, and why is that safe? How many models of size
            ${k}$ lie under them in all?
            """,
            k=k,
        ),
        tr(
            """
            Removing a feature never lowers the RSS, so a node's RSS is a lower bound for every
            model under it. Nodes {first} and {second} have bounds above ${best}$, so nothing under
            them can win. A node's models choose the features still needed from its free ones.

            {table}

            That drops ${counts} = {saved}$ of the ${models}$ models without fitting one.
            """,
            first=dropped[0] + 1,
            second=dropped[1] + 1,
            best=best,
            table=table(
                {tr("Node"): range(1, len(nodes) + 1), tr("Choices"): choices, tr("Models"): below}
            ),
            counts=listed([below[j] for j in dropped], " + "),
            saved=saved,
            models=comb(p, k),
        ),
        numbers=[
            Number(
                "saved",
                tr("Models dropped"),
                saved,
                tolerance=0,
                mistakes={
                    tr("Those are the models that may still win."): sum(below) - saved,
                    tr("That counts subsets of every size."): sum(
                        2 ** nodes[j].free for j in dropped
                    ),
                },
                weight=2,
            )
        ],
        rubric={tr("Names the nodes"): 1, tr("Argues from the monotonicity of the RSS"): 2},
        code=f"""
            from math import comb

            nodes = [{", ".join(f"({listed(vars(node).values())})" for node in nodes)}]
            saved = sum(comb(free, {k} - fixed) for fixed, free, rss in nodes if rss > {show(best)})
            """,
        lines=7,
    )
    if given.edition == 1:
        ask = tr("What is the lowest that the best model's RSS could be?")
        mistakes = {tr("That is only the best so far; an open node may beat it."): best}
        box = Number("floor", tr("The lowest possible RSS"), floor, tolerance=0, mistakes=mistakes)
    else:
        ask = tr("By how much, at most, could a model that it has not fitted lower the best RSS?")
        mistakes = {tr("That is the lowest possible RSS. Subtract it from the best so far."): floor}
        box = Number("gap", tr("The largest possible fall"), best - floor, mistakes=mistakes)
    stop = Part(
        tr("The search is stopped now. {ask}", ask=ask),
        tr(
            """
            Any better model lies under the node that was kept, whose bound is ${floor}$. So the
            best RSS is between ${floor}$ and ${best}$, a gap of ${gap}$: even a search cut short
            proves something.
            """,
            floor=floor,
            best=best,
            gap=best - floor,
        ),
        numbers=[box],
        code=f"floor = min(rss for _, _, rss in nodes)\ngap = {show(best)} - floor",
        lines=2,
    )
    rows = {
        tr("Node"): range(1, len(nodes) + 1),
        tr("Features fixed in the model"): [node.fixed for node in nodes],
        tr("Features still free"): [node.free for node in nodes],
        tr("RSS with all the fixed and free features"): [node.bound for node in nodes],
    }
    text = tr(
        """
        Branch and bound is looking for the best ${k}$ of ${p}$ features. The best such model so far
        has an RSS of ${best}$, and these nodes are all that remain open. Work by hand.

        {table}
        """,
        k=k,
        p=p,
        best=best,
        table=table(rows),
    )
    return Problem(text, [prune, stop])


QUESTION = Question(tr("Pruning a search"), draw, solve, chapter=7, redraw_copies=True)

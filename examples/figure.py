"""The command line that the examples share."""

import argparse
from pathlib import Path

import matplotlib.pyplot as plt


def run(draw, columns=1):
    """Call ``draw(axes, quick)``, and show the figure or save it."""
    parser = argparse.ArgumentParser(description=draw.__globals__["__doc__"])
    parser.add_argument("--quick", action="store_true", help="fewer runs, for a rough figure")
    parser.add_argument("--out", type=Path, help="save the figure to this file instead of showing it")
    arguments = parser.parse_args()
    figure, axes = plt.subplots(1, columns, figsize=(min(5.2 * columns, 11), 3.7), layout="constrained")
    draw(axes, arguments.quick)
    if arguments.out:
        figure.savefig(arguments.out, dpi=80)
    else:
        plt.show()

"""Let heat spread over a plate whose surroundings stay at 0, and plot it. The plot needs matplotlib."""

import argparse

import numpy as np

import teal_xdsl as teal

# Outside the plate, a shifted subscript reads 0.
heat = teal.compile("""
    time = 0
    while time < steps {
        u(i,j) += rate * (u(i-1,j) + u(i+1,j) + u(i,j-1) + u(i,j+1) - 4 * u(i,j))
        time += 1
    }
    return u
""")


def diffuse(start, steps, rate=0.2):
    """The temperatures after some steps. The method is stable for a rate of up to 0.25."""
    return heat(u=start, steps=steps, rate=rate)


def hot_ring(side):
    radius = np.hypot(*(np.indices((side, side)) / side - 0.5))
    return 100.0 * (abs(radius - 0.25) < 0.04)


def plot(before, after, path):
    from matplotlib.figure import Figure

    figure = Figure(figsize=(9, 4), layout="constrained")
    for axes, title, plate in zip(figure.subplots(1, 2), ("before", "after"), (before, after), strict=True):
        image = axes.imshow(plate, cmap="inferno", vmin=before.min(), vmax=before.max())
        axes.set_title(title)
    figure.colorbar(image, label="temperature")
    figure.savefig(path)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", nargs="?", help="a matrix of temperatures; by default, a hot ring")
    parser.add_argument("--steps", type=int, default=2000)
    parser.add_argument("--plot", default="heat.png")
    options = parser.parse_args()
    before = teal.read(options.file).to_numpy() if options.file else hot_ring(400)
    after = diffuse(before, options.steps)
    plot(before, after, options.plot)
    print(f"the peak fell from {before.max():.4g} to {after.max():.4g}; see {options.plot}")

"""The picture of a simulated run: `plots.png`."""

import numpy as np
from matplotlib.figure import Figure

from surgatt_ros.evaluation.measures.truth import Truth


def plot_truth(truth: Truth) -> Figure:
    """The work's distance from the centre, the tip's speed, the RCM error and the work's path."""
    arm, work, _ = truth
    figure = Figure((11, 6.5), layout="constrained")
    axes = figure.subplot_mosaic([["error", "image"], ["speed", "image"], ["rcm", "image"]])
    turn, edge = np.linspace(0, 2 * np.pi, 200), 0.5 / work.field.aspect
    circle = np.array([np.cos(turn), np.sin(turn)])
    rim = min(work.field.radius, 1 + edge) * circle
    axes["image"].fill(rim[0].clip(-0.5, 0.5), rim[1].clip(-edge, edge), color="0.93")
    cameras = (("fixed camera", work.fixed_places, "0.7"), ("steered", work.places, "tab:blue"))
    for label, places, colour in cameras:
        axes["error"].plot(work.times_s, np.linalg.norm(places, axis=1), color=colour, label=label)
        axes["image"].plot(*places.T, color=colour)
    axes["error"].axhline(work.field.centred_radius, color="0.4", linestyle=":", label="centred")
    axes["error"].set(ylabel="work from centre (widths)", ylim=(0, 0.8))
    axes["error"].legend(ncols=3, fontsize="small", loc="upper right")
    axes["image"].plot(*circle * work.field.centred_radius, color="0.4", linestyle=":")
    axes["image"].set(xlim=(-0.8, 0.8), ylim=(0.8, -0.8), aspect=1, xlabel="widths")
    axes["image"].set_title("The working instrument's path in the image")

    axes["speed"].plot(arm.times_s[1:], np.linalg.norm(arm.velocities_m_s(), axis=1) * 1e3)
    axes["speed"].axhline(arm.limits.max_tip_speed_m_s * 1e3, color="tab:red", linestyle=":")
    axes["speed"].set(ylabel="scope's tip (mm/s)")
    axes["rcm"].plot(arm.times_s, rcm_mm := arm.rcm_errors_m() * 1e3)
    axes["rcm"].set(ylabel="RCM error (mm)", xlabel="simulated second")
    axes["rcm"].set_ylim(0, max(0.2, 1.1 * rcm_mm.max()))
    return figure

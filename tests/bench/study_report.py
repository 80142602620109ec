"""The tables and the plot of study.py, and the estimate that they are compared with.

The estimate is the designers': take halo's time for a window on one deck, and scale each category of it by a count.
Native convolutions go by rows x channels in x channels out, sparse products by nonzeros x channels, and 80% of the
row-local work by rows x channels. The rest is held fixed.
"""

import csv
from statistics import median

from matplotlib import rc_context
from matplotlib.figure import Figure

from common import heading, row

BASE = "halo"
NATIVE_SHARE = 0.8
CLAIMED = (0.80, 0.82)  # the designers' M3 / halo
# The compiled twin's window for halo on median.fds, on an H100, in ms. The designers' own profile is not to hand.
PYTORCH_PROFILE = {"conv": 17.1, "sparse": 6.5, "rows": 17.0, "fixed": 0.7}
CATEGORIES = {
    "tile conv": "conv",
    "tile conv dx": "conv",
    "tile conv dw": "conv",
    "halo": "sparse",
    "resample": "sparse",
    "row-local": "rows",
}
ESTIMATES = {"pytorch": "PyTorch's profile", "fnc": "fnc's profile"}


def categories_of(result):
    found = dict.fromkeys(PYTORCH_PROFILE, 0.0)
    for kind in result["window_by_kind"]:
        found[CATEGORIES.get(kind["name"], "fixed")] += kind["ms"]
    return found


def work_of(counts):
    native = [level for level in counts["levels"] if not level["space"].startswith("cells")]
    return {
        "conv": counts["native_conv_work"] * counts["corners"],
        "sparse": sum(level["nonzero_channels"] for level in counts["levels"]),
        "rows": sum(level["row_channels"] for level in native),
    }


def estimated_ms(profile, profiled_counts, counts):
    known, work = work_of(profiled_counts), work_of(counts)
    factor = {name: work[name] / known[name] for name in work} | {"fixed": 1}
    factor["rows"] = NATIVE_SHARE * factor["rows"] + 1 - NATIVE_SHARE
    return sum(ms * factor[name] for name, ms in profile.items())


def records_of(times, counts, profile):
    """One for each deck and model. Ratios are to halo on the same deck."""
    profiles = {"pytorch": PYTORCH_PROFILE, "fnc": categories_of(profile)}
    profiled = counts[profile["deck"]][BASE]
    for deck, by_model in sorted(times.items()):
        sizes = {size["h"]: size["corners"] for size in counts[deck][BASE]["cell_sizes"]}
        for model, result in by_model.items():
            record = {"deck": deck, "model": model, "corners": result["corners"]}
            record["fine_share"] = sizes.get(0.25, 0) / result["corners"]
            for work in ("window", "step"):
                record[f"{work}_ms"] = result[f"{work}_ms"]
                record[f"{work}_ratio"] = result[f"{work}_ms"] / by_model[BASE][f"{work}_ms"]
            for name, known in profiles.items():
                ours, base = (estimated_ms(known, profiled, counts[deck][m]) for m in (model, BASE))
                record[f"estimate_{name}"] = ours / base
            yield record


def spread(values, form):
    values = list(values)
    return f"{median(values):{form}} ({min(values):{form}} to {max(values):{form}})"


def tables(by_model, device):
    base = by_model[BASE]
    lines = [
        f"On {device}, for {len(base)} decks of {spread((r['corners'] / 1e6 for r in base), '.2f')} million corners,",
        f"with {spread((r['fine_share'] for r in base), '.0%')} at 0.25 m. Medians over decks, and the range.\n",
        heading("Model", "Window, ms", "Window / halo", "Step, ms", "Step / halo", "Windows faster than halo's"),
    ]
    for model, records in by_model.items():
        keys = ("window_ms", "window_ratio", "step_ms", "step_ratio")
        faster = "" if model == BASE else sum(r["window_ratio"] < 1 for r in records)
        lines.append(row(model, *(spread((r[key] for r in records), ".2f") for key in keys), faster))
    lines += [
        f"\nThe designers estimated {CLAIMED[0]:.2f} to {CLAIMED[1]:.2f} for M3. Their method, deck by deck, gives:\n",
        heading("Model", "Scaled from", "Estimated window / halo", "Estimated less measured"),
    ]
    for model, records in by_model.items():
        for name, title in ESTIMATES.items() if model != BASE else []:
            estimates = [r[f"estimate_{name}"] for r in records]
            errors = (estimate - r["window_ratio"] for estimate, r in zip(estimates, records))
            lines.append(row(model, title, spread(estimates, ".2f"), spread(errors, "+.2f")))
    return "\n".join(lines) + "\n"


def plot(path, by_model, device):
    figure = Figure(figsize=(10, 4.4), layout="constrained")
    window, step = figure.subplots(1, 2, sharey=True)
    window.axhspan(*CLAIMED, color="0.85", label="the designers' estimate for m3")
    for axes, work, title in ((window, "window", "Training window"), (step, "step", "Rollout step")):
        axes.axhline(1, color="black", linewidth=0.8)
        axes.set(title=title, xlabel="Corners at 0.25 m, %")
        for model, marker in zip((m for m in by_model if m != BASE), "os^"):
            points = [(100 * r["fine_share"], r[f"{work}_ratio"]) for r in by_model[model]]
            axes.scatter(*zip(*points), s=14, marker=marker, label=model if axes is window else None)
    window.set_ylabel(f"Time / halo's, on {device}")
    figure.legend(loc="outside lower center", ncols=4, frameon=False)
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "fnc"}):
        figure.savefig(path, metadata={"Date": None})


def write(folder, times, counts, profile):
    """Returns the tables."""
    records, by_model = list(records_of(times, counts, profile)), {}
    for record in records:
        by_model.setdefault(record["model"], []).append(record)
    with (folder / "study.csv").open("w", newline="") as file:
        writer = csv.DictWriter(file, list(records[0]), lineterminator="\n")
        writer.writeheader()
        writer.writerows({k: round(v, 4) if isinstance(v, float) else v for k, v in r.items()} for r in records)
    device = " and ".join(sorted({by_deck[BASE]["device"] for by_deck in times.values()}))
    plot(folder / "study.svg", by_model, device)
    text = tables(by_model, device)
    (folder / "study.md").write_text(text)
    return text

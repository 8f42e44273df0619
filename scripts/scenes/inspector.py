"""The Trees, Evaluate and Explain tabs, on scikit-learn's bundled tables."""

from typing import Any

from sapwood.app.explain.view import DEPENDENCE, ONE_ROW, SUMMARY


def shoot(studio: Any) -> None:
    cancer = studio.trained("breast-cancer", name="tumours", folds=0, valid_fraction=0.4)
    window = studio.window(cancer, "Trees")
    trees = window.run_page.views["Trees"]
    trees.show_tree(1)
    trees.canvas.select(1)
    studio.save(window, "inspector-trees")

    window = studio.window(cancer, "Evaluate")
    views = window.run_page.views
    studio.save(window, "inspector-evaluate")
    window.run_page.show_tab("Explain")
    studio.settle()
    views["Explain"].pages.set_index(SUMMARY)
    studio.save(window, "inspector-summary")

    worst = views["Evaluate"].page.worst
    worst.opened.emit("Explain", int(worst.rows[0]))
    studio.until(lambda: views["Explain"].pages.index == ONE_ROW)
    studio.save(window, "inspector-waterfall")
    window.set_theme("dark")
    worst.opened.emit("Trees", int(worst.rows[0]))
    studio.save(window, "inspector-follow")

    window = studio.window(studio.trained("diabetes"), "Explain", theme="dark")
    window.run_page.views["Explain"].pages.set_index(DEPENDENCE)
    studio.save(window, "inspector-dependence")

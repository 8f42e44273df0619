"""The README's picture, and the form."""

from sapwood.experiments import control
from sapwood.experiments.examples import examples


def shoot(studio) -> None:  # noqa: ANN001
    for example in ("digits", "diabetes", "breast-cancer"):
        studio.trained(example)
    studio.trained("churn-forest", n_estimators=60)
    parent = studio.trained("churn-boosting", name="churn", learning_rate=0.02, n_estimators=500)
    player = studio.started("connect4", n_jobs=1)
    studio.until(lambda: player.record.step > 5)

    changes = {
        "name": "churn-faster",
        "learning_rate": 0.06,
        "max_depth": 4,
        "n_jobs": 1,
        "n_estimators": 600,
    }
    window = studio.window(parent)
    fork = control.fork(parent, 60, changes, now=True)
    window.show_new_run(fork)
    window.runs.set_ticked([parent.id, fork.id], True)
    studio.until(lambda: window.run_page.state.record.step > 200)
    window.run_page.state.move_cursor(150)
    studio.save(window, "window")

    window.set_theme("dark")
    window.show_form(examples()["churn-boosting"].config())
    studio.until(lambda: window.form.panel.description)
    studio.wait(2)
    studio.save(window, "form")

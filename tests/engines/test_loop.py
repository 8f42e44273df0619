from sapwood.engines.loop import StopTraining, train


class Counter:
    settings, step, end = None, 0, 5

    @property
    def progress(self):
        return self.step / self.end

    def advance(self):
        self.step += 1
        return {"train/step": self.step}


def test_callbacks_run_by_phase_and_order_and_all_see_the_stopping_step():
    calls = []

    def callback(name, **attributes):
        def call(iteration):
            calls.append((name, iteration.step, dict(iteration.results)))
            if name == "first":
                iteration.log({"mine": 1})
                raise StopTraining(best_step=1)

        vars(call).update(attributes)
        return call

    trainer = Counter()
    stop = train(
        trainer, [callback("last", order=9), callback("first"), callback("before", before_iteration=True)]
    )
    assert calls == [
        ("before", 1, {}),
        ("first", 1, {"train/step": 1}),
        ("last", 1, {"train/step": 1, "mine": 1}),
    ]
    assert (stop.best_step, trainer.step) == (1, 1)


def test_training_runs_to_a_budget_that_a_callback_may_raise():
    trainer = Counter()
    assert train(trainer, [lambda iteration: setattr(iteration.trainer, "end", 8)]) is None
    assert trainer.step == 8

"""Errors that a user can put right."""


class InputError(ValueError):
    """A mistake in a user's settings, data or files. Its message is shown alone, with no traceback."""


class SettingsError(InputError):
    """One or more bad settings. `problems` maps each key to a sentence, shown beside its field."""

    def __init__(self, problems: dict[str, str]) -> None:
        super().__init__(problems)
        self.problems = problems

    def __str__(self) -> str:
        return "\n".join(f"{key}: {problem}" for key, problem in self.problems.items())

"""The one kind of failure that users are shown."""


class BenchmarkError(Exception):
    def __init__(self, cause: str, fix: str) -> None:
        super().__init__(f"{cause}\n  fix: {fix}")

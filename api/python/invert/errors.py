"""The exceptions and warnings of the package. A wrong type is a TypeError, and any other bad argument a ValueError."""

from typing import TYPE_CHECKING

from ._core import Cancellation, CollectiveError, UsageError

if TYPE_CHECKING:
    from .solver import SolveReport

__all__ = ["CollectiveError", "ConvergenceError", "PerformanceWarning", "RankError", "TaskCancelled", "UsageError"]


class ConvergenceError(CollectiveError):
    """A solve has missed its tolerance. `report` has the residual of each right-hand side."""

    report: "SolveReport"


class RankError(RuntimeError):
    """Another rank has failed, has closed the context, or has made a different collective call."""


class TaskCancelled(BaseException):
    """Unwinds a task of run_tasks at the time limit or on SIGUSR1. It is no Exception, so that no task swallows it."""


class PerformanceWarning(UserWarning):
    """A condition that slows the job down, such as idle cores."""


def raise_if_cancelled(cancellation: Cancellation) -> None:
    if cancellation.is_interrupted:
        exception = cancellation.take_exception()
        raise exception if isinstance(exception, BaseException) else KeyboardInterrupt("on another rank")
    if cancellation.is_stopped:
        raise TaskCancelled

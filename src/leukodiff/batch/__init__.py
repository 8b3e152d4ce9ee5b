"""Count every specimen in an inbox, on this machine's cores or on a Dask cluster."""

from leukodiff.batch.records import Outcome, State
from leukodiff.batch.summary import not_counted, update_summary

__all__ = ["Outcome", "State", "not_counted", "update_summary"]

"""The report: a backtest, a verdict, and one page that shows both."""

from shaftwatch_training.report.folder import add_gas_path

__all__ = ["add_gas_path"]

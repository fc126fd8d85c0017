"""The report: a backtest, a verdict, and one page that shows both."""

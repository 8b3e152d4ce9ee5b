"""Goes once its caller uses `decide`."""

judge_company = list

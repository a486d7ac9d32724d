"""How a turn of ACP v1 ends: the tables, clauses, properties, stories and rejected designs."""

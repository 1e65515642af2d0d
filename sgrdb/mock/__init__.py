"""Mock surveys with a known truth, in the formats of the archives."""

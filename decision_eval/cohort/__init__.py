"""A table to a Cohort: each column's kind and role, visits, and questions about what is ambiguous."""

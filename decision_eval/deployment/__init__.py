"""The final pipeline, fitted on the whole cohort: filling a file, and predicting for new patients."""

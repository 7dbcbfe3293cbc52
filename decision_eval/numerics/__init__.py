"""Array types, logistic regression and thread limits, which every other folder may use."""

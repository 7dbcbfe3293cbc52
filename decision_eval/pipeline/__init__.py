"""One method's imputer, model and threshold, from training rows to a FittedPipeline."""

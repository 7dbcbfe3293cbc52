"""From a study's settings to stored predictions: scenarios, protocols, tasks, engine and store."""

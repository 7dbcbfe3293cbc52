"""From stored predictions to means, tests, intervals and the verdict."""

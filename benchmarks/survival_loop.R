# The held-out loop for mice alone, as a statistician would write it in R: a speed baseline for survival.py.
#
#   OMP_NUM_THREADS=1 Rscript survival_loop.R DATA HORIZON REPLICATES
#
# Per fold: the complete-data reference, 20 imputations of the training rows with the outcome, 20 of the new patients
# without it, and a model for each.
# One column has gaps, so one iteration is enough, and R is spared its default of five.
# Prints the CPU seconds per replicate, the AUC and the Brier score.
suppressMessages({library(mice); library(survival); library(riskRegression); library(prodlim)})
args <- commandArgs(trailingOnly = TRUE)
cohort <- read.csv(args[1], stringsAsFactors = TRUE)
horizon <- as.numeric(args[2])
causes <- seq_len(max(cohort$status))
predictors <- setdiff(names(cohort), c("years", "status"))
ended <- transform(cohort, status = status * (years <= horizon), years = pmin(years, horizon + 1e-6))

with_outcome <- function(rows) {
  for (cause in causes) {
    rows[[paste0("event", cause)]] <- as.numeric(rows$status == cause)
    rows[[paste0("hazard", cause)]] <- nelsonaalen(data.frame(t = rows$years, e = as.numeric(rows$status == cause)), t, e)
  }
  rows[setdiff(names(rows), c("years", "status"))]
}
model <- function(rows) {
  if (length(causes) > 1) return(CSC(reformulate(predictors, "Hist(years, status)"), rows))
  coxph(reformulate(predictors, "Surv(years, status)"), rows, x = TRUE)
}
replicate_once <- function() {
  d <- ended
  d$nodes[sample(nrow(d), round(0.3 * nrow(d)))] <- NA
  fold <- sample(rep_len(1:5, nrow(d)))
  risk <- reference <- numeric(nrow(d))
  for (k in 1:5) {
    new <- fold == k
    reference[new] <- predictRisk(model(ended[!new, ]), ended[new, ], times = horizon, cause = 1)
    taught <- mice(with_outcome(d[!new, ]), m = 20, maxit = 1, printFlag = FALSE)
    blind <- mice(d[predictors], m = 20, maxit = 1, ignore = new, printFlag = FALSE)
    risk[new] <- rowMeans(sapply(1:20, function(draw) {
      fit <- model(cbind(complete(taught, draw)[predictors], d[!new, c("years", "status")]))
      predictRisk(fit, complete(blind, draw)[new, ], times = horizon, cause = 1)
    }))
  }
  scored <- Score(list(risk, reference), Hist(years, status) ~ 1, d, times = horizon, cause = 1, null.model = FALSE)
  c(scored$AUC$score$AUC[1], scored$Brier$score$Brier[1])
}

set.seed(1)
spent <- system.time(scores <- suppressWarnings(replicate(as.integer(args[3]), replicate_once())))
cat((spent[1] + spent[2]) / as.integer(args[3]), rowMeans(scores), "\n")

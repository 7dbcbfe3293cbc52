# The stack at 2:1 and 50% on the paper's own R packages, with small grids: the downstream model's apparent AUC.
# Run, in this folder: Rscript stack_in_r.R
suppressMessages(library(caret))
cohort <- read.csv("synthetic_cohort.csv")
cohort[] <- lapply(cohort, function(column) factor(make.names(column)))

for (seed in 1:4) {
  set.seed(seed)
  gone <- c(sample(which(cohort$failure == "X1"), 222), sample(which(cohort$failure == "X0"), 512))
  seen <- cohort[-gone, ]
  control <- trainControl("cv", index = createFolds(seen$volume, 10, returnTrain = TRUE), classProbs = TRUE,
                          summaryFunction = twoClassSummary, savePredictions = "final")
  fit <- function(rows, ...) train(volume ~ ., rows, metric = "ROC", trControl = control, ...)
  svm <- function(rows) {
    sigma <- mean(kernlab::sigest(model.matrix(volume ~ ., rows)[, -1])[-2])
    fit(rows, method = "svmRadial", tuneGrid = data.frame(sigma = sigma, C = c(0.25, 2, 16)))
  }
  capture.output(suppressWarnings({
    first <- list(lr = fit(seen, method = "glm"),
                  rf = fit(seen, method = "rf", ntree = 150, tuneGrid = data.frame(mtry = 4)),
                  nn = fit(seen, method = "nnet", trace = FALSE, tuneGrid = data.frame(size = c(2, 4), decay = 0.1)),
                  svm = svm(seen))
    level <- levels(cohort$volume)[2]
    held_out <- lapply(first, function(model) model$pred[order(model$pred$rowIndex), level])
    second <- svm(data.frame(held_out, volume = seen$volume))
    scores <- data.frame(lapply(first, function(model) predict(model, cohort[gone, ], type = "prob")[[level]]))
    imputed <- c(lapply(first, predict, cohort[gone, ]), list(stack = predict(second, scores)))
  }))
  print(round(sapply(imputed, function(values) {
    cohort$volume[gone] <- values
    pROC::auc(cohort$failure, fitted(glm(failure ~ ., binomial, cohort)), quiet = TRUE)
  }), 3))
}

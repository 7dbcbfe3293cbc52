# R's answers on a small synthetic cohort. The tests read the frozen output and need no R.
# To rebuild it, in this folder: Rscript oracle.R
suppressMessages({library(pROC); library(mice); library(caret); library(splines)})
set.seed(2027)
n <- 300
d <- data.frame(age = round(rnorm(n, 65, 10)), sex = sample(c("female", "male"), n, TRUE),
                stage = sample(c("a", "b", "c"), n, TRUE, c(0.5, 0.3, 0.2)))
d$marker <- round(exp(0.03 * (d$age - 65) + rnorm(n, 1, 0.5)), 2)
d$dead <- rbinom(n, 1, plogis(-5 + 0.04 * d$age + 0.7 * (d$stage == "c") + log(d$marker)))
d$partial <- replace(d$marker, sample(n, 90), NA)
write.csv(d, "synthetic.csv", row.names = FALSE)

exact <- glm.control(epsilon = 1e-14)
fit <- glm(dead ~ age + sex + stage + marker, binomial, d, control = exact)
knots <- quantile(d$age, c(0.05, 0.35, 0.65, 0.95))
curved <- glm(dead ~ ns(age, knots = knots[2:3], Boundary.knots = knots[c(1, 4)]) + sex * stage + log(marker),
              binomial, d, control = exact)

scores <- function(risk, threshold) {
  yes <- function(x) factor(x, c(TRUE, FALSE))
  table <- confusionMatrix(yes(risk >= threshold), yes(d$dead == 1))
  curve <- roc(d$dead, risk, levels = 0:1, direction = "<")
  list(sensitivity = table$byClass[[1]], specificity = table$byClass[[2]], ppv = table$byClass[[3]],
       npv = table$byClass[[4]], kappa = table$overall[["Kappa"]], auc = as.numeric(auc(curve)),
       brier = mean((risk - d$dead)^2),
       calibration_slope = coef(glm(d$dead ~ qlogis(risk), binomial, control = exact))[[2]],
       calibration_intercept = coef(glm(d$dead ~ offset(qlogis(risk)), binomial, control = exact))[[1]])
}
curve <- roc(d$dead, fitted(fit), levels = 0:1, direction = "<")
youden <- coords(curve, "best", best.method = "youden")$threshold[1]
coarse <- pmin(pmax(round(fitted(fit)^0.7, 1), 0.05), 0.95)  # miscalibrated, with many ties
tied <- roc(d$dead, coarse, levels = 0:1, direction = "<")

pairs <- list(rnorm(6, 1), rnorm(10), rnorm(49, 0.3), rnorm(50, 0.3), rnorm(250, -0.1), round(rnorm(12, 1)),
              c(0, rnorm(8, 1)), c(1, 1, 2, -3, 4), 0.5)
test <- function(x, side) suppressWarnings(wilcox.test(x, alternative = side)$p.value)
two_sided <- sapply(pairs, test, "two.sided")

q <- c(0.51, 0.62, 0.43, 0.58, 0.49); u <- c(0.011, 0.013, 0.010, 0.012, 0.014)
rubin <- pool.scalar(q, u, n = 100, k = 3)
gaps <- transform(d, marker = NULL, sex = factor(sex), stage = factor(stage))
imputed <- mice(gaps, m = 400, maxit = 1, printFlag = FALSE)
pooled <- pool(with(imputed, glm(dead ~ age + sex + stage + partial, binomial)))$pooled

jsonlite::write_json(list(
  version = R.version.string,
  glm = list(coef = unname(coef(fit)), se = unname(sqrt(diag(vcov(fit)))), youden = youden,
             scores = scores(fitted(fit), youden)),
  curved = scores(fitted(curved), 0.3),
  coarse = list(risk = unname(coarse), scores = scores(coarse, 0.35)),
  delong = list(risk = unname(fitted(fit)), variance = var(tied), covariance = cov(curve, tied)),
  wilcoxon = list(differences = lapply(pairs, I), two_sided = two_sided, greater = sapply(pairs, test, "greater"),
                  adjusted = p.adjust(two_sided, "BH")),
  rubin = list(q = q, u = u, estimate = rubin$qbar, variance = rubin$t, df = rubin$df),
  mice = as.list(pooled[pooled$term == "partial", c("estimate", "t", "b")])
), "frozen.json", digits = 15, auto_unbox = TRUE, pretty = TRUE)

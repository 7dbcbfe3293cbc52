# R's answers for time-to-event outcomes, on real cohorts from the survival package. No patient's row is frozen.
# To rebuild them, in this folder: Rscript survival.R
suppressMessages({library(survival); library(riskRegression); library(prodlim)})
exact <- coxph.control(eps = 1e-12, toler.chol = 1e-14)

# Monoclonal gammopathy: progression competes with death. Times are whole months, so ties are many.
d <- na.omit(mgus2[c("age", "sex", "hgb", "mspike", "ptime", "pstat", "futime", "death")])
d$time <- ifelse(d$pstat == 1, d$ptime, d$futime)
d$status <- ifelse(d$pstat == 1, 1, 2 * d$death)
horizon <- 120.5
d$status[d$time > horizon] <- 0
d$time <- pmin(d$time, horizon + 1)
d$any <- as.numeric(d$status > 0)
invented <- expand.grid(age = c(40, 70, 95), sex = c("F", "M"), hgb = c(8, 14), mspike = c(0.5, 2.5))

scores <- function(risk, formula, outcome) {
  found <- Score(list(risk), formula, d, times = horizon, cause = 1, null.model = FALSE, metrics = c("auc", "brier"))
  treated <- risk >= median(risk)
  incidence <- function(rows) {
    summary(survfit(Surv(time, factor(outcome, 0:2)) ~ 1, cbind(d, outcome)[rows, ]), times = horizon)$pstate[2]
  }
  among <- incidence(treated)
  list(auc = found$AUC$score$AUC, auc_se = found$AUC$score$se, brier = found$Brier$score$Brier,
       brier_se = found$Brier$score$se, observed = incidence(TRUE), mean_risk = mean(risk),
       net_benefit = mean(treated) * (among - (1 - among) * 0.25))
}

cox <- coxph(Surv(time, any) ~ age + sex + hgb + mspike, d, x = TRUE, control = exact)
ridged <- coxph(Surv(time, any) ~ ridge(age, sex == "M", hgb, mspike, theta = 50, scale = FALSE), d, control = exact)
risk <- 1 - c(summary(survfit(cox, d), times = horizon)$surv)
distorted <- log(-log(1 - risk^2))
slope <- coxph(Surv(d$time, d$any) ~ distorted, robust = TRUE, control = exact)
d$shrunk <- 0.7 * predict(cox)
offset_only <- coxph(Surv(time, any) ~ shrunk, d, init = 1, iter.max = 0)
causes <- CSC(Hist(time, status) ~ age + sex + hgb + mspike, d, control = exact)

jsonlite::write_json(list(
  horizon = horizon, invented = invented,
  cox = list(coef = coef(cox), se = sqrt(diag(vcov(cox))), ridged = coef(ridged),
             risk = 1 - c(summary(survfit(cox, invented), times = horizon)$surv),
             shrunk_risk = 1 - c(summary(survfit(offset_only, data.frame(shrunk = 0.7 * predict(cox, invented))),
                                         times = horizon)$surv),
             slope = coef(slope), slope_se = sqrt(c(vcov(slope))),
             nelson_aalen = summary(survfit(Surv(time, any) ~ 1, d), times = c(12, 60, 120))$cumhaz,
             scores = scores(risk, Hist(time, any) ~ 1, d$any)),
  competing = list(coef = coef(causes$models[[1]]), other_coef = coef(causes$models[[2]]),
                   risk = c(predictRisk(causes, invented, times = horizon, cause = 1)),
                   other_risk = c(predictRisk(causes, invented, times = horizon, cause = 2)),
                   scores = scores(c(predictRisk(causes, d, times = horizon, cause = 1)), Hist(time, status) ~ 1,
                                   d$status))
), "survival.json", digits = 12, auto_unbox = TRUE)

# Writes final_model.csv: the synthetic ward, completed by the median and the commonest level, under glm and coxph.
# Run it in this folder with Rscript. It needs Hmisc and survival.
library(survival)
ward <- read.csv("synthetic_ward.csv", na.strings = "")
ward$crp[is.na(ward$crp)] <- median(ward$crp, na.rm = TRUE)
ward$stage[is.na(ward$stage)] <- names(which.max(table(ward$stage)))
knots <- quantile(ward$age, c(0.05, 0.35, 0.65, 0.95))
terms <- ~ Hmisc::rcspline.eval(age, knots, inclx = TRUE) + log(crp) * smoker + stage + pmin(nodes, 6)

logistic <- glm(update(terms, dead ~ .), binomial, ward, control = list(epsilon = 1e-14))
ward$event <- ward$status == "relapse" & ward$years <= 3
cox <- coxph(update(terms, Surv(pmin(years, 3), event) ~ .), ward, eps = 1e-11)
survival <- exp(-tail(basehaz(cox, centered = FALSE)$hazard, 1))

rows <- function(model, fit) {
  estimate <- unname(coef(fit))
  reach <- qnorm(0.975) * sqrt(unname(diag(vcov(fit))))
  data.frame(model, term = names(coef(fit)), estimate, low = exp(estimate - reach), high = exp(estimate + reach))
}
table <- rbind(rows("logistic", logistic), rows("cox", cox))
table <- rbind(table, list("cox", "baseline_survival", survival, NA, NA))
spline <- sprintf("spline(age, knots=[%s])", paste(knots, collapse = ", "))
ours <- c("intercept", "age", paste0(spline, c("'", "''")), "log(crp)", "smoker[1]", "stage[late]", "stage[middle]",
          "min(nodes, 6)", "log(crp):smoker[1]")
table$ours <- c(ours, ours[-1], "baseline_survival")
write.csv(table, "final_model.csv", row.names = FALSE)

# Pooled estimates from R's mice and smcfcs on two public cohorts. The tests read the frozen output and need no R.
# To rebuild it, in this folder: Rscript pooled.R (ten minutes)
suppressMessages({library(mice); library(smcfcs); library(survival)})
set.seed(2027)
m <- 400

pooled <- function(cohort, package, formula, tables, fit) {
  p <- pool(as.mira(lapply(tables, fit)))$pooled
  p <- p[p$term != "(Intercept)", ]
  data.frame(cohort, package, formula, draws = m, term = p$term, estimate = p$estimate, se = sqrt(p$t), between = p$b)
}
compatible <- function(data, type, model, method) {
  invisible(capture.output(drawn <- smcfcs(data, type, model, method, m = m)))
  drawn$impDatasets
}

# Diabetes in Pima women (Smith et al. 1988). A third of the skinfolds are missing.
pima <- with(MASS::Pima.tr2, data.frame(y = as.integer(type == "Yes"), glu, bp, skin, bmi, age))
logistic <- function(formula) function(d) glm(as.formula(paste("y ~", formula)), binomial, d)
plain <- "glu + bp + skin + bmi + age"
crossed <- "glu + bp + skin + bmi + age + skin:age"

# Death in primary biliary cirrhosis (Dickson et al. 1989). A quarter or more lack copper, cholesterol and hepato.
liver <- with(pbc, data.frame(time, dead = as.integer(status == 2), age, bili = log(bili), copper = log(copper),
                              chol = log(chol), hepato))
cox <- function(d) coxph(Surv(time, dead) ~ age + bili + copper + chol + hepato, d)
logged <- "age + log(bili) + log(copper) + log(chol) + hepato"
with_hazard <- transform(liver, hazard = nelsonaalen(liver, time, dead), hepato = factor(hepato))
inputs <- make.predictorMatrix(with_hazard)
inputs[, "time"] <- 0

write.csv(row.names = FALSE, file = "pooled.csv", rbind(
  pooled("pima", "mice", plain, complete(mice(pima, m, maxit = 10, printFlag = FALSE), "all"), logistic(plain)),
  pooled("pima", "smcfcs", crossed,
         compatible(pima, "logistic", paste("y ~", crossed), c("", "", "norm", "norm", "norm", "")), logistic(crossed)),
  pooled("pbc", "mice", logged,
         complete(mice(with_hazard, m, predictorMatrix = inputs, maxit = 10, printFlag = FALSE), "all"), cox),
  pooled("pbc", "smcfcs", logged,
         compatible(liver, "coxph", "Surv(time, dead) ~ age + bili + copper + chol + hepato",
                    c("", "", "", "", "norm", "norm", "logreg")), cox)
))

# ranger or nnet at given settings, for peers.py.
#
#   apt-get install --no-install-recommends r-cran-ranger r-cran-nnet
#   Rscript peers.R PEER FILE TRAINING TIMED CLASSES REPEATS NAME=VALUE ...
#
# FILE is a CSV of features, then y. Its first TRAINING rows are fitted, and the next TIMED are predicted.
# Prints the least CPU seconds of that, and then a prediction for every row that was not fitted.
args <- commandArgs(trailingOnly = TRUE)
table <- as.matrix(read.csv(args[2]))
n <- as.integer(args[3]); timed <- as.integer(args[4]); classes <- as.integer(args[5])
pairs <- strsplit(args[-(1:6)], "=")
settings <- setNames(lapply(pairs, function(p) as.numeric(p[2])), sapply(pairs, `[`, 1))
x <- table[1:n, -ncol(table)]; y <- table[1:n, ncol(table)]; new <- table[-(1:n), -ncol(table)]

peers <- list(
  ranger = function() {
    # It splits the same nodes as ours. Before version 0.15 it has no setting for the smallest leaf itself.
    fit <- ranger::ranger(x = x, y = if (classes) factor(y) else y, num.trees = settings$trees, mtry = settings$mtry,
                          min.node.size = 2 * settings$leaf - 1, oob.error = FALSE, num.threads = 1, verbose = FALSE)
    function(rows) as.numeric(predict(fit, rows, num.threads = 1)$predictions) - (classes > 0)
  },
  nnet = function() {
    fit <- nnet::nnet(x, if (classes) nnet::class.ind(y) else y, size = settings$size, decay = settings$decay,
                      maxit = settings$iterations, linout = !classes, softmax = classes > 0, MaxNWts = 1e5, trace = FALSE)
    function(rows) if (classes) max.col(predict(fit, rows)) - 1 else predict(fit, rows)
  }
)

invisible(loadNamespace(args[1]))
least <- Inf
for (again in seq_len(as.integer(args[6]))) {
  set.seed(1)
  spent <- system.time({model <- peers[[args[1]]](); model(new[1:timed, ])})
  least <- min(least, spent[1] + spent[2])
}
cat(least, model(new), sep = "\n")

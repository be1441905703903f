# Times one R expression for harness.in_r.
options(warn = -1)
suppressMessages(library(glmnet))
folder <- commandArgs(TRUE)[1]
job <- jsonlite::fromJSON(file.path(folder, "job.json"))
scope <- new.env()
for (key in names(job$inputs)) {
  input <- job$inputs[[key]]
  value <- readBin(file.path(folder, key), "double", prod(unlist(input$shape)))
  if (length(input$shape) > 1) dim(value) <- input$shape
  if (!is.null(input$sparse)) {
    value <- Matrix::sparseMatrix(value[, 1] + 1, value[, 2] + 1, x = value[, 3], dims = input$sparse)
  }
  scope[[key]] <- value
}
invisible(glmnet(matrix(rnorm(60), 20), rnorm(20)))
times <- c()
while (sum(times) < 0.5 && length(times) < 20) {
  set.seed(0)
  start <- Sys.time()
  scope$fit <- eval(parse(text = job$call), scope)
  times <- c(times, as.numeric(Sys.time() - start, units = "secs"))
}
result <- as.matrix(eval(parse(text = job$result), scope))
writeBin(c(median(if (length(times) > 1) times[-1] else times), nrow(result), as.double(result)), file.path(folder, "out"))

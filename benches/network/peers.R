# Rscript peers.R PEER FOLDER N P: reads x.bin (and graph.bin), writes result.bin, which holds the
# seconds taken, then the selected graph, then the edge scores. Loading and files are not timed.
arguments <- commandArgs(trailingOnly = TRUE)
folder <- arguments[2]
n <- as.integer(arguments[3])
p <- as.integer(arguments[4])
read_matrix <- function(name, rows) {
  matrix(readBin(file.path(folder, name), "double", rows * p), rows, p, byrow = TRUE)
}
x <- scale(read_matrix("x.bin", n))
correlation <- function() crossprod(x) / (n - 1)
set.seed(0)

# Each peer returns a function that reads out its graph and scores, which is not timed either.
peers <- list(
  glassoFast = function() {
    s <- correlation()
    top <- max(abs(s[upper.tri(s)]))
    best <- Inf
    path <- list()
    for (penalty in top * 0.2^seq(0, 1, length.out = 15)) {
      m <- glassoFast::glassoFast(s, penalty)$wi
      edges <- (sum(m != 0) - p) / 2
      ebic <- n * (sum(s * m) - 2 * sum(log(diag(chol(m))))) + edges * (log(n) + 2 * log(p))
      if (ebic < best) {
        best <- ebic
        chosen <- m
      }
      path <- c(path, list(m != 0))
    }
    function() list(chosen != 0, Reduce(`+`, path) + abs(m) / max(abs(m)))
  },
  glassoFast_once = function() {
    m <- glassoFast::glassoFast(correlation(), sqrt(2 * log(p) / n))$wi
    function() list(m != 0, abs(m))
  },
  glasso_zero = function() {
    m <- glasso::glasso(correlation(), 0, zero = absent)$wi
    function() list(m != 0, m)
  },
  huge = function() {
    path <- huge::huge(x, method = "mb", verbose = FALSE)
    chosen <- huge::huge.select(path, criterion = "ric", verbose = FALSE)
    function() {
      last <- abs(as.matrix(path$beta[[length(path$beta)]]))
      entered <- as.matrix(Reduce(`+`, path$path))
      list(as.matrix(chosen$refit), entered + (last + t(last)) / (2 * max(last)))
    }
  },
  GeneNet = function() {
    partial <- GeneNet::ggm.estimate.pcor(x, verbose = FALSE)
    tests <- GeneNet::network.test.edges(partial, plot = FALSE, verbose = FALSE)
    function() {
      graph <- matrix(0, p, p)
      graph[as.matrix(tests[tests$prob > 0.8, c("node1", "node2")])] <- 1
      list(graph + t(graph), abs(unclass(partial)))
    }
  },
  BDgraph = function() {
    fit <- BDgraph::bdgraph.mpl(x, g.prior = 3 / p, cores = 2, verbose = FALSE)
    function() {
      links <- unclass(BDgraph::plinks(fit, round = 10))
      links <- pmax(links, t(links))
      list(links > 0.5, links)
    }
  }
)

peer <- arguments[1]
invisible(loadNamespace(sub("_.*", "", peer)))
if (peer == "glasso_zero") {
  graph <- read_matrix("graph.bin", p)
  absent <- which(graph == 0 & upper.tri(graph), arr.ind = TRUE)
}
seconds <- Inf
spent <- 0
for (turn in 1:3) {
  start <- Sys.time()
  read_out <- peers[[peer]]()
  took <- as.numeric(Sys.time() - start, units = "secs")
  seconds <- min(seconds, took)
  spent <- spent + took
  if (spent > 0.5) break
}
result <- read_out()
writeBin(c(seconds, as.double(result[[1]]), as.double(result[[2]])), file.path(folder, "result.bin"))

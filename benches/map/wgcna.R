# Rscript wgcna.R FOLDER GENES SAMPLES: reads x.bin; writes the seconds, then the labels.
suppressMessages(library(WGCNA))
given <- commandArgs(trailingOnly = TRUE)
shape <- as.integer(given[2:3])
x <- matrix(readBin(file.path(given[1], "x.bin"), "double", prod(shape)), nrow = shape[2])
# The tutorial's settings, in one block.
seconds <- system.time(found <- blockwiseModules(
  x, power = 6, TOMType = "unsigned",
  minModuleSize = 30, reassignThreshold = 0, mergeCutHeight = 0.25, numericLabels = TRUE,
  pamRespectsDendro = FALSE, maxBlockSize = shape[1], nThreads = 2
))[["elapsed"]]
writeBin(c(seconds, as.double(found$colors) - 1), file.path(given[1], "labels.bin"))

"Benchmarks of blocks and other loaders on the same workloads. See README.md."

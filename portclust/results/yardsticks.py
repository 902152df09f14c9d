from portclust.results.benchmarks import covers_run as follows_throughout

__all__ = ["follows_throughout"]

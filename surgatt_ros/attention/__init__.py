"""Where the surgeon is working: proposals, rerank, refinement, heatmap and validity."""

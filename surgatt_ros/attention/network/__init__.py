"""The attention network in PyTorch: detector, proposals, ROI decoder, rerank and refine."""

"""Export to ONNX. `recipe` is the only module that may be imported without the extra `soop[onnx]`."""

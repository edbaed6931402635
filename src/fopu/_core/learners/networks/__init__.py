"""The paper's MLP and LSTM. Only `settings` can be imported without PyTorch."""

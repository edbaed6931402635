"""The paper's data sets, protocol, tables and figures."""

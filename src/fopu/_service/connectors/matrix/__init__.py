"""Matrix, through Synapse's admin API: the client API does not list reports."""

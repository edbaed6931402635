"""Users' tables, and jobs over them on threads or Dask."""
